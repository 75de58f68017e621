// Sends the draft, and shows how far that is.

import { contentOf, draft } from "./share-draft.js";
import { element, part, size } from "./share-page.js";
import { flatten } from "./share-strokes.js";
import { request, upload } from "./share-upload.js";

const panel = element("#sending");
const caption = element("span", panel);
const progress = part("progress", HTMLProgressElement, panel);
const stopButton = element("button", panel);

/**
 * @param {"/report" | "/done"} route
 * @returns {Promise<{reportId?: string}>}
 */
export async function send(route) {
  const stopper = new AbortController();
  stopButton.onclick = () => stopper.abort(new Error("You stopped it. Sending again goes on from there."));
  caption.textContent = "Sending…";
  progress.removeAttribute("value");
  showPanel(true);
  try {
    const { sendId, text, attachments } = draft;
    const report = { sendId, text, transcript: transcriptOf(attachments), ...(await uploadAll(attachments, stopper.signal)) };
    const headers = { "Content-Type": "application/json" };
    const reply = await request(route, { method: "POST", headers, body: JSON.stringify(report), signal: stopper.signal });
    draft.clear({ text, attachments });
    return reply;
  } finally {
    showPanel(false);
  }
}

/** The tools rest while it is shown. @param {boolean} shown */
function showPanel(shown) {
  panel.hidden = !shown;
  element("#bar").hidden = part("#sheet", HTMLFieldSetElement).disabled = shown;
  if (shown) stopButton.focus();
}

/** @param {import("./share-draft.js").Attachment[]} attachments */
function transcriptOf(attachments) {
  return attachments.flatMap(({ id, lines }) =>
    lines.filter(({ text }) => text.trim()).sort((a, b) => a.atSec - b.atSec).map((line) => ({ ...line, recording: id })));
}

/** @param {import("./share-draft.js").Attachment[]} attachments @param {AbortSignal} signal */
async function uploadAll(attachments, signal) {
  const files = await Promise.all(attachments.map(async (attachment) => ({
    ...attachment,
    ...(attachment.kind === "annotations" ? await flatten(attachment) : { content: contentOf(attachment) }),
  })));
  const total = files.reduce((sum, { content }) => sum + content.size, 0);
  /** @type {Record<import("./share-draft.js").Attachment["kind"], object[]>} */
  const lists = { files: [], annotations: [], recordings: [] };
  let before = 0;
  for (const { id, kind, name, durationSec, content } of files) {
    await upload({ id, name, content }, signal, (stored) => {
      progress.value = (before + stored) / (total || 1);
      caption.textContent = `Sending ${size(before + stored)} of ${size(total)}`;
    });
    before += content.size;
    lists[kind].push({ id, name, durationSec, bytes: content.size, type: content.type });
  }
  return lists;
}
