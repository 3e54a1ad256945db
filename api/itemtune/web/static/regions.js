// Updates a page without a reload: fetches it again, and replaces the regions that changed.

import { UNREACHABLE_MESSAGE } from "./api.js";

const POLL_INTERVAL_MS = 1500;
const IDLE_POLL_INTERVAL_MS = 5000; // another user or the command line can change any page
const DEBOUNCE_MS = 200;

const pageError = document.getElementById("page-error");
const findRegions = (page) => [...page.querySelectorAll("[data-region]")];
// The server's markup is kept for comparison, since opening a <details> changes the DOM's.
const markupById = new Map(findRegions(document).map((region) => [region.id, region.outerHTML]));
let latestRequestId = 0;
let pollTimer;

export async function refreshRegions() {
  const requestId = ++latestRequestId;
  clearTimeout(pollTimer);
  try {
    const response = await fetch(location.href);
    if (response.status >= 500) throw new Error(UNREACHABLE_MESSAGE);
    // A reload shows the sign-in page or the error page.
    if (response.redirected || !response.ok) return location.reload();
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (requestId !== latestRequestId) return;
    document.title = page.title;
    document.body.toggleAttribute("data-poll", page.body.hasAttribute("data-poll"));
    if (pageError.textContent === UNREACHABLE_MESSAGE) pageError.textContent = "";
    await Promise.all(findRegions(page).map(replaceRegion));
  } catch {
    pageError.textContent = UNREACHABLE_MESSAGE;
  }
  if (requestId === latestRequestId) schedulePoll();
}

async function replaceRegion(region) {
  const [markup, requestId] = [region.outerHTML, latestRequestId];
  if (markupById.get(region.id) === markup) return;
  const newRegion = document.importNode(region, true);
  // The old figures stay visible until the new ones are decoded.
  await Promise.allSettled([...newRegion.querySelectorAll("img")].map((image) => image.decode()));
  const oldRegion = document.getElementById(region.id);
  if (!oldRegion || requestId !== latestRequestId || oldRegion.querySelector("dialog[open]")) return;
  markupById.set(region.id, markup);
  const { activeElement } = document;
  const hadFocus = oldRegion.contains(activeElement);
  const scrollLeft = oldRegion.querySelector(".scrollable")?.scrollLeft;
  oldRegion.replaceWith(newRegion);
  newRegion.querySelector(".scrollable")?.scrollTo({ left: scrollLeft });
  for (const { id, open } of oldRegion.querySelectorAll("details[id]")) {
    document.getElementById(id)?.toggleAttribute("open", open);
  }
  if (hadFocus) restoreFocus(activeElement, newRegion);
}

/** Focus the counterpart of `oldElement`, or else the region, so that Tab continues from there. */
function restoreFocus(oldElement, region) {
  const isCounterpart = (element) =>
    oldElement.id
      ? element.id === oldElement.id
      : element.textContent === oldElement.textContent && element.ariaLabel === oldElement.ariaLabel;
  const counterpart = [...region.querySelectorAll(oldElement.localName)].find(isCounterpart);
  if (!counterpart) region.tabIndex = -1;
  (counterpart ?? region).focus({ preventScroll: true });
}

function schedulePoll() {
  if (!markupById.size) return;
  const refreshIfVisible = () => (document.hidden ? schedulePoll() : refreshRegions());
  const isActive = document.body.hasAttribute("data-poll");
  pollTimer = setTimeout(refreshIfVisible, isActive ? POLL_INTERVAL_MS : IDLE_POLL_INTERVAL_MS);
}

export function debounce(listener) {
  let timer;
  return (event) => {
    clearTimeout(timer);
    timer = setTimeout(listener, DEBOUNCE_MS, event);
  };
}

function applyFormToQuery({ target }) {
  const form = target.closest("form[data-no-reload]");
  if (!form) return;
  const query = new URLSearchParams(form.hasAttribute("data-merge-query") ? location.search : "");
  const fields = new FormData(form);
  for (const name of fields.keys()) query.delete(name);
  for (const [name, value] of fields) query.append(name, value);
  history.replaceState(null, "", `?${query}`);
  refreshRegions();
}

document.addEventListener("input", debounce(applyFormToQuery));
document.addEventListener("submit", (event) => {
  if (event.target.matches("[data-no-reload]")) event.preventDefault();
});
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-no-reload]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  refreshRegions();
});
addEventListener("popstate", () => {
  // A search form is outside the regions, so that typing is never interrupted.
  const query = new URLSearchParams(location.search);
  for (const input of document.querySelectorAll("[type=search]")) input.value = query.get(input.name) ?? "";
  refreshRegions();
});
schedulePoll();
