// A change needs the login's write key as well as its cookie. Unlike a cookie, localStorage is
// private to our origin, so a server on another port of this host never receives the key.

const STORAGE_KEY = "itemtune-write-key";

export function getLoginHeaders() {
  return { "X-Itemtune-Write-Key": localStorage.getItem(STORAGE_KEY) ?? "" };
}

export function redirectToSignIn() {
  location.assign(`/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`);
}

document.addEventListener("submit", ({ target: form }) => {
  if (form.id === "sign-out") localStorage.removeItem(STORAGE_KEY);
  if (form.id !== "sign-in") return;
  // An existing key is reused, so that a failed sign-in does not invalidate the current login.
  localStorage[STORAGE_KEY] ??= crypto.getRandomValues(new Uint32Array(8)).join("-");
  form.elements.write_key.value = localStorage[STORAGE_KEY];
});
