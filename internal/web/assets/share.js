// The share page: a person tries the product, and sends a report.

import { follow } from "./live.js";
import { showAttachments } from "./share-attachments.js";
import { draft } from "./share-draft.js";
import { complain, element, page, part, path, say, showSheet } from "./share-page.js";
import { stopRecording } from "./share-recording.js";
import { send } from "./share-send.js";
import { hasEnded, showEnding, showScene, showSent } from "./share-stage.js";
import { offerTools } from "./share-tools.js";

const form = part("#report", HTMLFormElement);
const text = part("#text", HTMLTextAreaElement);
const opener = part("#open-sheet", HTMLButtonElement);

/** @type {Promise<void> | undefined} */
let sending;

if (!hasEnded()) follow(path, document.querySelector("iframe"), { onEnded, onScene: showScene });
await restoreDraft();
offerSheet();
offerTools();
offerSending();

/** @param {import("./live.js").Ending} ending */
async function onEnded(ending) {
  await sending; // the news of this page's own report may come before its reply
  if (hasEnded()) return;
  showEnding(ending);
  if (draft.empty) say("");
  else showSheet(true);
  showDraft();
}

async function restoreDraft() {
  const lost = await draft.restore();
  if (lost.length) complain(`This browser did not keep ${lost.join(", ")}. Please add that again.`);
  else if (!draft.empty && !hasEnded()) say("Your draft is still here.");
  if (text.value) draft.write([draft.text, text.value].filter(Boolean).join("\n")); // typed while the page loaded
  showSheet(!draft.empty && hasEnded());
  showDraft();
  draft.addEventListener("change", showDraft);
  text.oninput = () => draft.write(text.value);
  addEventListener("beforeunload", (event) => draft.atRisk && event.preventDefault());
}

function showDraft() {
  if (text.value !== draft.text) text.value = draft.text;
  showAttachments();
  opener.textContent = !draft.empty ? "Continue report" : hasEnded() ? "Send a further message" : "Write a report";
  element("#unsent").hidden = draft.empty;
  page.classList.toggle("drafting", !draft.empty);
}

function offerSheet() {
  const closer = element("#close-sheet");
  opener.disabled = false;
  opener.onclick = () => {
    say("");
    showSheet(true);
    closer.focus(); // not the text: a phone's keyboard would cover the other tools
  };
  closer.onclick = () => {
    showSheet(false);
    opener.focus();
  };
  form.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") closer.click();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
}

function offerSending() {
  text.required = false;
  form.onsubmit = (event) => {
    event.preventDefault();
    sending ??= submit(event.submitter?.id === "done" ? "/done" : "/report").finally(() => (sending = undefined));
  };
}

/** @param {"/report" | "/done"} route */
async function submit(route) {
  await stopRecording();
  if (draft.empty && route === "/report") {
    complain("There is nothing to send yet. Write, draw, record or attach something.");
    return text.focus();
  }
  say("");
  try {
    const { reportId } = await send(route);
    showSheet(false);
    showSent(Boolean(reportId));
  } catch (error) {
    complain(draft.empty ? "Not sent." : "Not sent, and your draft is kept.", error);
    showSheet(true);
    element("#send").focus();
  }
}
