// The report that is being written. Each change is stored as it is made.

import { element, review } from "./share-page.js";
import * as store from "./share-store.js";

/**
 * @typedef {{atSec: number, text: string}} Line of a transcript
 * @typedef {{ink: string, points: [number, number][]}} Stroke
 * @typedef {object} Attachment
 * @property {string} id
 * @property {"files" | "annotations" | "recordings"} kind its list in the report
 * @property {string} name
 * @property {number} addedAt
 * @property {Blob[]} chunks its content; of a drawing, the picture under the strokes
 * @property {Stroke[]} strokes replaced, never changed in place
 * @property {Line[]} lines
 * @property {number} [durationSec]
 */

// The gateway's limits.
const maxAttachments = 100;
const maxFileBytes = 2 ** 30;
const maxReviewBytes = 2 ** 31;

export const randomId = () => Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, "0")).join("");

/** @param {Attachment} attachment */
export const contentOf = ({ chunks }) => new Blob(chunks, { type: chunks[0]?.type.split(";")[0] });

/** @param {Blob[]} chunks */
const bytesIn = (chunks) => chunks.reduce((sum, chunk) => sum + chunk.size, 0);

/** It announces "change". */
class Draft extends EventTarget {
  text = "";
  /** Replaced, never changed in place, once it is restored. @type {Attachment[]} */
  attachments = [];
  /** Names this very content, so that sending it again makes no second report. */
  sendId = randomId();
  #writes = 0;
  #unkept = false;
  /** Tabs of one review share the text, or each would store its own over the other's. */
  #otherTabs = new BroadcastChannel(review);

  constructor() {
    super();
    this.#otherTabs.onmessage = ({ data }) => {
      if (data === this.text) return;
      [this.text, this.sendId] = [data, randomId()];
      this.dispatchEvent(new Event("change"));
    };
  }

  get empty() {
    return !this.text.trim() && !this.attachments.length;
  }

  /** Whether leaving the page now would lose some of it. */
  get atRisk() {
    return !this.empty && (this.#unkept || this.#writes > 0);
  }

  /** @returns {Promise<string[]>} the names of attachments whose content the browser did not keep */
  async restore() {
    const lost = [];
    try {
      const [head] = await store.list(["head"]);
      if (head) [this.text, this.sendId] = [head.text, head.sendId];
      for (const saved of await store.list(["attachment"])) {
        const attachment = { ...saved, chunks: await store.listBlobs(["chunk", saved.id]) };
        if (attachment.chunks.length) this.attachments.push(attachment);
        else {
          lost.push(attachment.name);
          this.#forget(attachment);
        }
      }
      this.attachments.sort((a, b) => a.addedAt - b.addedAt);
      await store.dropAbandoned();
    } catch {
      this.#setUnkept(true);
    }
    return lost;
  }

  /** @param {string} text */
  write(text) {
    this.text = text;
    this.#otherTabs.postMessage(text);
    this.#changed();
  }

  /** Throws if the report has no room for it. @param {Attachment["kind"]} kind @param {string} name @param {Blob[]} chunks */
  create(kind, name, chunks) {
    return this.add({ id: randomId(), kind, name, addedAt: performance.timeOrigin + performance.now(), chunks, strokes: [], lines: [] });
  }

  /** @param {Attachment} attachment */
  add(attachment) {
    if (this.attachments.length >= maxAttachments) throw new Error(`A report has at most ${maxAttachments} attachments. Send this one, then a further one.`);
    if (bytesIn(attachment.chunks) > this.roomFor(attachment)) throw new Error("A file may have 1 GiB, and all of them together 2 GiB.");
    this.attachments = [...this.attachments, attachment];
    this.update(attachment);
    attachment.chunks.forEach((chunk, index) => this.#keep(store.putBlob(["chunk", attachment.id, index], chunk)));
    return attachment;
  }

  /** The size that an attachment may reach. @param {Attachment} attachment */
  roomFor(attachment) {
    const others = this.attachments.filter((other) => other !== attachment);
    return Math.min(maxFileBytes, maxReviewBytes - bytesIn(others.flatMap(({ chunks }) => chunks)));
  }

  /** @param {Attachment} attachment @param {Blob} chunk */
  append(attachment, chunk) {
    this.#keep(store.putBlob(["chunk", attachment.id, attachment.chunks.push(chunk) - 1], chunk));
    this.update(attachment);
  }

  /** Stores what was changed in an attachment, other than its content. @param {Attachment} attachment */
  update(attachment) {
    if (!this.attachments.includes(attachment)) return;
    this.#keep(store.put(["attachment", attachment.id], { ...attachment, chunks: [] }));
    this.#changed();
  }

  /** @param {Attachment} attachment */
  remove(attachment) {
    this.attachments = this.attachments.filter((other) => other !== attachment);
    this.#forget(attachment);
    this.#changed();
  }

  /** Takes out what has been sent, and leaves what came meanwhile. @param {{text: string, attachments: Attachment[]}} sent */
  clear({ text, attachments }) {
    attachments.forEach((attachment) => this.remove(attachment));
    if (text === this.text) this.write("");
    if (this.empty) this.#setUnkept(false);
  }

  /** A name that no attachment has yet. @param {string} stem @param {string} extension */
  freeName(stem, extension) {
    for (let number = 1; ; number++) {
      const name = `${stem}-${number}.${extension}`;
      if (!this.attachments.some((other) => other.name === name)) return name;
    }
  }

  /** @param {Attachment} attachment */
  #forget({ id }) {
    this.#keep(Promise.all([store.drop(["attachment", id]), store.drop(["chunk", id])]));
  }

  #changed() {
    this.sendId = randomId();
    this.#keep(store.put(["head"], { text: this.text, sendId: this.sendId, savedAt: Date.now() }));
    this.dispatchEvent(new Event("change"));
  }

  /** @param {Promise<unknown>} write */
  #keep(write) {
    this.#writes++;
    write.catch(() => this.#setUnkept(!this.empty)).finally(() => this.#writes--);
  }

  /** @param {boolean} unkept */
  #setUnkept(unkept) {
    if (unkept === this.#unkept) return;
    this.#unkept = unkept;
    element("#unkept").textContent = unkept ? "This browser cannot keep all of your draft. Send it before you leave the page." : "";
  }
}

export const draft = new Draft();
