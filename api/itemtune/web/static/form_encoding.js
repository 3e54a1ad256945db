// Encodes a form as a request body. Empty inputs are omitted, and the API validates the others.

import { Problem } from "./problems.js";

const RANGE_PATTERN = /^(\S+)\s+to\s+(\S+)(?:\s+by\s+(\S+))?(\s+log)?$/;
const DECIMAL_COMMA_PATTERN = /^[-+]?\d*,\d+(e[-+]?\d+)?$/i;
const THOUSANDS_PATTERN = /^\d{1,3}(,\d{3})+$/;

const parseValue = (text) => (Number.isFinite(Number(text)) ? Number(text) : text);
const parseStrings = (text) => text.split(",").map((part) => part.trim()).filter(Boolean);
const parseValues = (text) => parseStrings(text).map(parseValue);

function parseAxis(text) {
  const match = text.match(RANGE_PATTERN);
  if (!match) return parseValues(text);
  const [, low, high, step, log] = match;
  return {
    low: parseValue(low),
    high: parseValue(high),
    step: step && parseValue(step),
    log: Boolean(log),
  };
}

// An input selects its parser with `data-parser`.
const PARSERS = {
  value: parseValue,
  strings: parseStrings,
  values: parseValues,
  axis: parseAxis,
  json: JSON.parse,
};

/** Throw if a comma in a numeric input could be a decimal or a thousands separator. */
function checkCommas({ name, value, dataset: { number: numberType, parser } }) {
  if (!numberType) return;
  for (const word of value.split(/,?\s+|,$/)) {
    const readings = [];
    if (numberType === "float" && DECIMAL_COMMA_PATTERN.test(word)) readings.push(word.replace(",", "."));
    if (THOUSANDS_PATTERN.test(word)) readings.push(word.replaceAll(",", ""));
    if (!readings.length) continue;
    if (parser !== "value") readings.push(`the list ${word.replaceAll(",", ", ")}`);
    throw Problem.fromText(`does ${word} mean ${readings.join(", or ")}? Write it that way.`, name);
  }
}

/** An empty input is sent only if it has `data-empty`, the JSON value that clears its field. */
export function encodeJson(form) {
  const body = {};
  for (const input of form.querySelectorAll("[name]:not([data-in-path])")) {
    const { parser, empty } = input.dataset;
    const text = parser ? input.value.trim() : input.value;
    if ((!text && !empty) || (input.type === "checkbox" && !input.checked)) continue;
    checkCommas(input);
    const value = text ? (PARSERS[parser] ?? String)(text) : JSON.parse(empty);
    const [outerKey, innerKey] = input.name.split(".");
    const [parent, key] = innerKey ? [(body[outerKey] ??= {}), innerKey] : [body, outerKey];
    parent[key] = Array.isArray(parent[key]) ? parent[key].concat(value) : value;
  }
  return body;
}

export function encodeMultipart(form) {
  form.querySelectorAll("[name]").forEach(checkCommas);
  const body = new FormData();
  for (const [name, value] of new FormData(form)) {
    const isEmpty = value instanceof File ? !value.name : !value;
    if (!isEmpty) body.append(name, value);
  }
  return body;
}
