// Keeps the estimate of a form with `data-estimate` in step with its inputs.

import { sendRequest } from "./api.js";
import { encodeJson } from "./form_encoding.js";
import { showProblem } from "./problems.js";
import { debounce } from "./regions.js";

const SECONDS_PER_UNIT = { day: 86400, hour: 3600, minute: 60 };

function formatDuration(seconds) {
  const units = Object.entries(SECONDS_PER_UNIT);
  const [unit, unitSeconds] = units.find(([, size]) => seconds >= 2 * size) ?? ["second", 1];
  const format = { style: "unit", unit, unitDisplay: "long" };
  return Math.ceil(seconds / unitSeconds).toLocaleString("en", format);
}

function formatEstimate({ trials, cpu_seconds, wall_seconds, cores }) {
  const prefix = trials ? `Up to ${trials.toLocaleString("en")} trials: about` : "About";
  const wallTime = cores > 1 ? `, or ${formatDuration(wall_seconds)} on ${cores} cores` : "";
  return `${prefix} ${formatDuration(cpu_seconds)} of CPU${wallTime}.`;
}

export function enableEstimates(form) {
  let latestRequestId = 0;
  async function updateEstimate() {
    const requestId = ++latestRequestId;
    let [text, problem] = ["", null];
    try {
      text = formatEstimate(await sendRequest("POST /v1/estimates", encodeJson(form)));
    } catch (error) {
      problem = error;
    }
    if (requestId !== latestRequestId) return;
    form.querySelector("output").value = text;
    showProblem(form, problem);
  }
  // An "input" listener would report a partly typed range as invalid.
  form.addEventListener("change", debounce(updateEstimate));
  // After Back, a browser restores the inputs only once the scripts have run.
  addEventListener("pageshow", debounce(updateEstimate));
}
