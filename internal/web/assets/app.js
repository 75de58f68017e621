// The signed-in app. Its links and forms work without this, which keeps a page up to date and the person on it.

import { copy } from "./app-copy.js";
import { ask, keepLive, refresh, tell } from "./app-live.js";
import { followTakeover } from "./app-takeover.js";

/**
 * Listens on the whole page, whose parts come and go.
 * @param {string} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: Event) => void} handle
 */
function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element instanceof HTMLElement) handle(element, event);
  }, { capture: true });
}

on("submit", "form[data-done]", async (element, event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (element);
  const button = /** @type {HTMLButtonElement} */ (/** @type {SubmitEvent} */ (event).submitter);
  if (form.ariaBusy || button.ariaDisabled) return;
  const fields = new URLSearchParams(/** @type {string[][]} */ ([...new FormData(form, button)]));
  form.ariaBusy = "true";
  try {
    await ask(button.getAttribute("formaction") ?? form.action, { method: "POST", body: fields });
    for (const sent of (form.closest("article") ?? form).querySelectorAll("textarea")) sent.value = "";
    tell(button.dataset.done ?? form.dataset.done ?? "");
  } catch (error) {
    tell(/** @type {Error} */ (error).message);
  }
  await refresh();
  form.ariaBusy = null;
});

on("click", "[data-copy]", async (button) => {
  const text = button.dataset.copy ?? "";
  if (!await copy(text, button)) {
    prompt("Copy this:", text);
    return;
  }
  tell("Copied.");
  button.classList.add("copied"); // a QR code's panel may cover the news
  setTimeout(() => button.classList.remove("copied"), 2000);
});

// A report is fetched each time that it is opened, since the links to its files last only an hour.
on("toggle", "details[data-load]", async (details) => {
  if (!details.hasAttribute("open")) return;
  try {
    const reply = await ask(details.dataset.load ?? "");
    const report = new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("#loaded");
    details.querySelector("[data-keep]")?.replaceChildren(...report?.children ?? []);
  } catch (error) {
    tell(/** @type {Error} */ (error).message);
  }
});

on("click", "[data-recording]", (line) => {
  const player = line.closest(".message")?.querySelector(`[data-id="${CSS.escape(line.dataset.recording ?? "")}"] > [controls]`);
  if (!(player instanceof HTMLMediaElement)) return;
  player.currentTime = Number(line.dataset.at);
  player.play().catch(() => tell("This browser cannot play the recording. You can download it."));
});

for (const time of document.querySelectorAll("time[data-exact]")) {
  time.textContent = new Date(time.getAttribute("datetime") ?? "").toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
}

if (document.querySelector("[data-live]")) keepLive(followTakeover());
