// What is shown over the product, or in its place: the agent's scripts, and the review's end.

import { element, page } from "./share-page.js";

const announcer = element("#announcer");
const scene = element("#scene");
const maxScriptsShown = 20;

/** Newest first. @type {string[]} */
let scripts = [];
let scriptsRun = 0;

/** @param {string} script */
export function showScene(script) {
  scripts = [script, ...scripts].slice(0, maxScriptsShown);
  const words = `The agent ran ${++scriptsRun > 1 ? `${scriptsRun} scripts` : "a script"} in the product`;
  element("summary", scene).textContent = announcer.textContent = words;
  element("pre", scene).textContent = scripts.join("\n\n");
  element("button", scene).onclick = () => (scene.hidden = true);
  scene.hidden = false;
}

export const hasEnded = () => page.classList.contains("ended");

/** @param {import("./live.js").Ending} ending */
export function showEnding({ title, message, hint }) {
  element("#ending-title").textContent = title;
  element("#ending-message").textContent = message;
  element("#ending-hint").textContent = hint;
  announcer.textContent = `${title}. ${message}`;
  document.querySelector("#product")?.remove(); // this lets go of a box's screen too
  scene.hidden = true;
  page.classList.add("ended");
}

/** @param {boolean} reported whether there was anything to send */
export function showSent(reported) {
  const hint = "You can close this page.";
  showEnding(reported
    ? { title: "Report sent", message: "Thank you. It is saved for the agent.", hint }
    : { title: "All done", message: "You have finished, with nothing to report.", hint });
  page.classList.add("sent");
  element("#ending").focus();
}
