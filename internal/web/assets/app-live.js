// Keeps a page up to date by asking for it again. Asking wakes no box, and is no use of one.

import { hasDraft, patch } from "./app-patch.js";

const pause = { seen: 2000, hidden: 20_000 };
const patience = 60_000;
/** How long a button that has just appeared or moved ignores presses, which were meant for something else. */
const settling = 700;

const part = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

let version = "";
let latestRequest = 0;
let newsTimer = 0;
let afterChange = () => {};

/** @param {string} news */
export function tell(news) {
  part("#news").textContent = news;
  clearTimeout(newsTimer);
  newsTimer = window.setTimeout(() => { part("#news").textContent = ""; }, 2500 + 60 * news.length);
}

/**
 * Makes a request of the app. It throws an error in words for the person, whose cause is the refusal's code.
 * @param {string} url
 * @param {{method?: string, body?: URLSearchParams, headers?: Record<string, string>, signal?: null}} [options] a null signal waits without limit
 */
export async function ask(url, options) {
  const unreachable = { error: "the gateway cannot be reached", hint: "" };
  const headers = { "Boxgate-Script": "1", ...options?.headers };
  const reply = await fetch(url, { signal: AbortSignal.timeout(patience), ...options, headers }).catch(() => undefined);
  if (reply?.ok) return reply;
  const { error, hint, code } = await reply?.json().catch(() => undefined) ?? unreachable;
  throw new Error(`${error[0].toUpperCase()}${error.slice(1)}. ${hint}`.trim(), { cause: code });
}

export async function refresh() {
  const request = ++latestRequest;
  let trouble = "";
  try {
    const reply = await ask(location.href, { headers: { "Boxgate-Version": version } });
    const html = await reply.text();
    if (request !== latestRequest) return; // it may be from before the person's last press
    version = reply.headers.get("Boxgate-Version") ?? "";
    if (html) show(new DOMParser().parseFromString(html, "text/html"));
  } catch (error) {
    const { message, cause } = /** @type {Error} */ (error);
    if (cause === "unauthenticated" && !hasDraft(document.body)) location.reload(); // which leads to the sign-in
    trouble = `${message} This page may be out of date.`;
  }
  if (part("#link-state").textContent !== trouble) part("#link-state").textContent = trouble;
}

/** @param {Document} fresh */
function show(fresh) {
  const count = () => Number(document.querySelector("#waiting")?.getAttribute("data-count"));
  const places = () => new Map([...document.querySelectorAll("[data-deliberate]")].map((button) => {
    const { x, y } = button.getBoundingClientRect();
    return [button, `${x} ${y}`];
  }));
  const before = { count: count(), places: places(), focus: document.activeElement };
  const section = before.focus?.closest("section");

  document.title = fresh.title;
  patch(part("main"), /** @type {Element} */ (fresh.querySelector("main")));
  afterChange();

  if (count() > before.count) tell("Something new waits for you.");
  if (section && !before.focus?.isConnected) {
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
  }
  for (const [button, place] of places()) {
    if (place === before.places.get(button)) continue;
    button.ariaDisabled = "true";
    setTimeout(() => { button.ariaDisabled = null; }, settling);
  }
}

/** @param {() => void} onChange is called whenever the page has changed */
export async function keepLive(onChange) {
  afterChange = onChange;
  let hurry = () => {};
  document.addEventListener("visibilitychange", () => document.hidden || hurry());
  for (;;) {
    await new Promise((done) => {
      hurry = () => done(undefined);
      setTimeout(done, document.hidden ? pause.hidden : pause.seen);
    });
    await refresh();
  }
}
