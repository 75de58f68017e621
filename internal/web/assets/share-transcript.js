// A finished recording's player, and its transcript to correct or add to.

import { draft } from "./share-draft.js";
import { clock, element, part, stamp } from "./share-page.js";

/** @typedef {import("./share-draft.js").Attachment} Attachment */

/** @param {Attachment} recording @param {string} url of its content @param {string} type */
export function transcriptEditor(recording, url, type) {
  const player = Object.assign(document.createElement(type.startsWith("audio/") ? "audio" : "video"), { src: url, controls: true, preload: "metadata" });
  player.setAttribute("playsinline", "");
  player.setAttribute("aria-label", recording.name);

  const editor = stamp("#transcript");
  const list = element("ol", editor);
  const addButton = element("button", editor);
  editor.prepend(player);

  const showLines = () => list.replaceChildren(...recording.lines.sort((a, b) => a.atSec - b.atSec).map((line) => lineRow(recording, line)));
  const showTime = () => (addButton.textContent = `Add a note at ${clock(player.currentTime)}`);
  player.ontimeupdate = showTime;
  addButton.onclick = () => {
    player.pause();
    const line = { atSec: Math.round(player.currentTime * 10) / 10, text: "" };
    recording.lines = [...recording.lines.filter(({ text }) => text), line];
    showLines();
    list.querySelectorAll("textarea")[recording.lines.indexOf(line)]?.focus();
  };
  showLines();
  showTime();
  return editor;
}

/** @param {Attachment} recording @param {import("./share-draft.js").Line} line */
function lineRow(recording, line) {
  const row = stamp("#transcript-line");
  const field = part("textarea", HTMLTextAreaElement, row);
  element("span", row).textContent = clock(line.atSec);
  field.value = line.text;
  field.oninput = () => {
    line.text = field.value;
    draft.update(recording);
  };
  return row;
}
