// Requests to the REST API, authenticated by the browser's login.

import { getLoginHeaders, redirectToSignIn } from "./login.js";
import { Problem } from "./problems.js";

export const UNREACHABLE_MESSAGE = "The service cannot be reached.";

/**
 * Send `body` to `endpoint`, such as "POST /v1/studies", and resolve with the response's JSON.
 * The promise rejects with a `Problem`. It uses XMLHttpRequest, which reports upload progress.
 */
export function sendRequest(endpoint, body, { headers = {}, onUploadProgress = null } = {}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(...endpoint.split(" "));
    // For a client that accepts HTML, the service renders an error with its labels and links.
    const allHeaders = { Accept: "application/json, text/html", ...getLoginHeaders(), ...headers };
    for (const header of Object.entries(allHeaders)) request.setRequestHeader(...header);
    request.upload.onprogress = onUploadProgress;
    request.onerror = () => reject(Problem.fromText(`${UNREACHABLE_MESSAGE} Try again.`));
    request.onload = () => {
      if (request.status === 401) redirectToSignIn();
      else if (request.status < 400) resolve(JSON.parse(request.response || "{}"));
      else reject(Problem.fromErrorPage(request.response, request.status));
    };
    if (body instanceof FormData) return request.send(body);
    request.setRequestHeader("Content-Type", "application/json");
    request.send(JSON.stringify(body));
  });
}
