// What the share page's modules have in common: its elements, and its status line.

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} within
 */
export function part(selector, type, within = document) {
  const found = within.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** @param {string} selector @param {ParentNode} [within] */
export const element = (selector, within) => part(selector, HTMLElement, within);

/** @param {string} template its selector */
export const stamp = (template) => element("*", document.importNode(part(template, HTMLTemplateElement).content, true));

export const page = element("#share");
export const { path = "", review = "" } = page.dataset;

/** On a phone the report's tools take turns with the product. @param {boolean} shown */
export function showSheet(shown) {
  page.classList.toggle("writing", shown);
  if (element("#close-sheet").offsetParent) part("#brief details", HTMLDetailsElement).open = false;
}

const status = element("#status p");
const undoButton = element("#status button");

/** @param {string} text @param {() => void} [undo] */
export function say(text, undo) {
  status.textContent = text;
  status.className = "";
  undoButton.hidden = !undo;
  undoButton.onclick = () => {
    say("");
    undo?.();
  };
}

/** @param {string} what went wrong, as a sentence @param {unknown} [cause] */
export function complain(what, cause) {
  say(cause instanceof Error ? `${what} ${cause.message}` : what);
  status.className = "complaint";
}

/** @param {string} message of an error, as the gateway words it */
export const sentence = (message) => message.charAt(0).toUpperCase() + message.slice(1).replace(/\.?$/, ".");

/** @param {number} seconds */
export const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

/** @param {number} bytes */
export const size = (bytes) => (bytes < 1 << 20 ? `${Math.ceil(bytes / 1024)} KB` : `${(bytes / (1 << 20)).toFixed(1)} MB`);
