// Submits each form with `data-endpoint="POST /v1/..."` to the REST API, and shows the result.

import { sendRequest } from "./api.js";
import { enableEstimates } from "./estimates.js";
import { encodeJson, encodeMultipart } from "./form_encoding.js";
import { focusInvalidInput, showProblem } from "./problems.js";
import { debounce, refreshRegions } from "./regions.js";

/** For each form, the body and the idempotency key of a request that has not succeeded yet. */
const pendingRequests = new WeakMap();

// An input named "dataset" shadows `form.dataset`.
const getDataAttribute = (form, name) => form.getAttribute(`data-${name}`);

/** Replace each `{name}` in the URL `template` with that entry of `values`. */
const fillUrl = (template, values) => template.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(values[name]));

/** Return the same key for the same request, so that a retry after a lost response is harmless. */
function getIdempotencyKey(form, body) {
  const json = JSON.stringify(body);
  if (pendingRequests.get(form)?.json !== json) {
    pendingRequests.set(form, { json, key: crypto.getRandomValues(new Uint32Array(4)).join("-") });
  }
  return pendingRequests.get(form).key;
}

async function submitForm(form) {
  const endpoint = fillUrl(getDataAttribute(form, "endpoint"), Object.fromEntries(new FormData(form)));
  if (form.enctype === "multipart/form-data") {
    const progressBar = form.querySelector("progress");
    const onUploadProgress = ({ loaded, total }) =>
      Object.assign(progressBar, { hidden: false, value: loaded / total });
    const upload = sendRequest(endpoint, encodeMultipart(form), { onUploadProgress });
    return upload.finally(() => (progressBar.hidden = true));
  }
  const body = encodeJson(form);
  const reportRows = getDataAttribute(form, "report-rows");
  if (!reportRows) {
    return sendRequest(endpoint, body, { headers: { "Idempotency-Key": getIdempotencyKey(form, body) } });
  }
  for (const row of reportRows.split(" ")) await sendRequest(endpoint, { ...body, row });
}

/** Show a value that only this response has, in the element whose id is `data-result`. */
function showResult(form, response) {
  const result = document.getElementById(getDataAttribute(form, "result"));
  if (!result) return;
  const input = result.querySelector("input");
  input.value = response[input.name];
  result.hidden = false;
  input.focus();
  input.select();
}

async function handleSubmit(event) {
  const { target: form } = event;
  if (!getDataAttribute(form, "endpoint")) return;
  event.preventDefault();
  const confirmation = getDataAttribute(form, "confirm");
  // A disabled button would lose the keyboard's focus.
  if (form.ariaBusy || (confirmation && !confirm(confirmation))) return;
  form.ariaBusy = true;
  try {
    const response = await submitForm(form);
    pendingRequests.delete(form);
    showProblem(form);
    const redirectUrl = getDataAttribute(form, "redirect");
    if (redirectUrl) return location.assign(fillUrl(redirectUrl, response));
    form.closest("dialog")?.close();
    await refreshRegions();
    form.reset();
    showResult(form, response);
  } catch (problem) {
    showProblem(form, problem);
    focusInvalidInput(form);
  }
  form.ariaBusy = null;
}

/** Open each section that has a value, whether from the server or restored after Back. */
function revealValues() {
  const hasValue = (input) => (input.type === "checkbox" ? input.checked : input.value);
  for (const section of document.querySelectorAll("form[data-endpoint] details")) {
    section.open ||= [...section.querySelectorAll("[name]")].some(hasValue);
  }
  for (const form of document.forms) form.ariaBusy = null;
}

document.addEventListener("submit", handleSubmit);
addEventListener("pageshow", debounce(revealValues));
document.querySelectorAll("[data-estimate]").forEach(enableEstimates);
