// The screen on a box's page, and the signs of life that keep a hold.

import { ask, tell } from "./app-live.js";

const reportEvery = 60_000;

/** Where to report activity. It is there only while the person holds the box. */
const activityURL = () => document.querySelector("#operate")?.getAttribute("data-active");

let watching = false;

function showScreen() {
  const place = document.querySelector("#screen");
  const holding = Boolean(activityURL());
  if (!place) return;
  if (!watching && !holding) {
    place.replaceChildren();
    return;
  }
  let screen = place.firstElementChild;
  if (!screen) {
    import("./screen.js").catch(() => tell("The viewer could not be loaded. Load the page again."));
    screen = document.createElement("box-screen");
    screen.setAttribute("src", place.getAttribute("data-src") ?? "");
    place.append(screen);
    place.parentElement?.scrollIntoView({ block: "nearest" });
  }
  screen.toggleAttribute("operate", holding);
}

/** Only the person's own hand counts, so that a forgotten tab lets the hold run out. */
function reportActivity() {
  let reported = -Infinity;
  for (const type of ["pointerdown", "keydown", "input", "wheel"]) {
    document.addEventListener(type, (event) => {
      const url = activityURL();
      if (!url || !event.isTrusted || Date.now() - reported < reportEvery) return;
      reported = Date.now();
      ask(url, { method: "POST" }).catch(() => { reported = -Infinity; });
    }, { capture: true, passive: true });
  }
}

/** Returns what to call when the page has changed. */
export function followTakeover() {
  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof Element && target.closest("#watch"))) return;
    watching = !watching;
    showScreen();
  });
  reportActivity();
  showScreen();
  return showScreen;
}
