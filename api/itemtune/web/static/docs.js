import { getLoginHeaders } from "./login.js";

document.documentElement.classList.toggle("dark-mode", matchMedia("(prefers-color-scheme: dark)").matches);

SwaggerUIBundle({
  url: "/openapi.json",
  dom_id: "#api",
  validatorUrl: null, // otherwise Swagger UI sends the schema's URL to an external validator
  requestInterceptor: (request) => ({ ...request, headers: { ...request.headers, ...getLoginHeaders() } }),
});
