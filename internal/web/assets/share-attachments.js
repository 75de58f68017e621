// The list of the draft's attachments.

import { contentOf, draft } from "./share-draft.js";
import { discard, drawOn, resumeDrawing } from "./share-drawing.js";
import { clock, element, part, size, stamp } from "./share-page.js";
import { isBeingRecorded } from "./share-recording.js";
import { flatten } from "./share-strokes.js";
import { transcriptEditor } from "./share-transcript.js";

/** @typedef {import("./share-draft.js").Attachment} Attachment */

const list = element("#attachments");

/** @type {Map<Attachment, Row>} */
const rows = new Map();

/** Rows stay where they can, so that a player plays on and the focus keeps its place. */
export function showAttachments() {
  for (const [attachment, row] of rows) {
    if (draft.attachments.includes(attachment)) continue;
    row.remove();
    rows.delete(attachment);
  }
  for (const attachment of draft.attachments) {
    if (!attachment.chunks.length || isBeingRecorded(attachment)) continue;
    const row = rows.get(attachment) ?? new Row(attachment);
    rows.set(attachment, row);
    row.refresh();
  }
}

class Row {
  #item = stamp("#attachment-row");
  /** @type {string[]} */
  #urls = [];
  /** @type {Attachment["strokes"] | undefined} */
  #strokesShown;

  /** @param {Attachment} attachment */
  constructor(attachment) {
    this.attachment = attachment;
    const { kind, name } = attachment;
    const content = contentOf(attachment);
    const icon = kind !== "recordings" ? "clip" : content.type.startsWith("audio/") ? "microphone" : "screen";
    part("use", SVGElement, this.#item).setAttribute("href", `#icon-${icon}`);
    this.#offer(".remove", `Remove ${name}`, () => {
      discard(attachment);
      element("#status button").focus();
    });
    if (kind === "annotations") this.#offer(".draw", `Go on drawing ${name}`, () => resumeDrawing(attachment));
    else if (content.type.startsWith("image/")) this.#offer(".draw", `Draw on ${name}`, () => drawOn(content));
    this.#show(content);
    if (kind === "recordings") this.#item.append(transcriptEditor(attachment, this.#url(content), content.type));
    list.append(this.#item);
    this.#item.scrollIntoView({ block: "nearest" });
  }

  async refresh() {
    const { kind, strokes } = this.attachment;
    if (kind !== "annotations" || strokes === this.#strokesShown || document.querySelector("#drawing[open]")) return;
    this.#strokesShown = strokes;
    const { content } = await flatten(this.attachment);
    if (strokes === this.#strokesShown && this.#item.isConnected) this.#show(content);
  }

  remove() {
    this.#item.remove();
    this.#urls.forEach(URL.revokeObjectURL);
  }

  /** @param {Blob} content */
  #show(content) {
    const { name, durationSec } = this.attachment;
    // With no type of its own, a saved copy cannot open as a page of this origin.
    const href = this.#url(content.slice(0, content.size, "application/octet-stream"));
    Object.assign(element("a", this.#item), { textContent: name, download: name, href, title: "Save a copy" });
    element("small", this.#item).textContent = (durationSec ? `${clock(durationSec)} · ` : "") + size(content.size);
    if (!/^image\/(png|jpeg|gif|webp|avif)$/.test(content.type)) return;
    const thumbnail = Object.assign(new Image(), { alt: "", src: this.#url(content) });
    thumbnail.onload = () => element(".thumbnail", this.#item).replaceChildren(thumbnail);
  }

  /** @param {string} selector @param {string} label @param {() => void} onclick */
  #offer(selector, label, onclick) {
    Object.assign(element(selector, this.#item), { hidden: false, title: label, onclick }).setAttribute("aria-label", label);
  }

  /** @param {Blob} content */
  #url(content) {
    const url = URL.createObjectURL(content);
    this.#urls.push(url);
    return url;
  }
}
