// The forms of repos and spaces. Their work can take minutes, and what is typed in them stays whatever comes of it.

import { ask, refresh, tell } from "./app-live.js";
import { hasUnsavedScript, watchEditors } from "./repos-editor.js";

document.addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  if (!(form instanceof HTMLFormElement && button && "working" in form.dataset)) return;
  event.preventDefault();
  if (form.ariaBusy || button.ariaDisabled) return;
  const { working = "", said = "", shows } = { ...form.dataset, ...button.dataset };
  const body = new URLSearchParams(/** @type {string[][]} */ ([...new FormData(form)]));
  form.ariaBusy = "true";
  report(form, working);
  try {
    const reply = await ask(button.getAttribute("formaction") ?? form.action, { method: "POST", body, signal: null });
    const next = reply.headers.get("Location");
    if (next) {
      removeEventListener("beforeunload", holdBack);
      location.assign(next);
    } else {
      await refresh();
      tell(said);
    }
    report(form, "");
    if (shows) reveal(shows);
  } catch (error) {
    const { message } = /** @type {Error} */ (error);
    if (!report(form, message, "complaint")) tell(message);
  }
  form.ariaBusy = null;
});

/**
 * Puts words in the form, and reports whether they can be seen there.
 * @param {HTMLFormElement} form
 * @param {string} text
 */
function report(form, text, className = "") {
  const place = form.querySelector(".progress");
  place?.replaceChildren(...text ? [Object.assign(document.createElement("span"), { textContent: text, className })] : []);
  return Boolean(place?.getClientRects().length);
}

/**
 * Scrolls to a part, unless its start is in view.
 * @param {string} selector
 */
function reveal(selector) {
  const part = document.querySelector(selector);
  const top = part?.getBoundingClientRect().top ?? 0;
  if (top < 0 || top > innerHeight / 2) part?.scrollIntoView();
}

/** @param {BeforeUnloadEvent} event */
function holdBack(event) {
  if (hasUnsavedScript()) event.preventDefault();
}

addEventListener("beforeunload", holdBack);
watchEditors();
