// A recording under way. It is in the draft from its first second, so a reload only ends it.

import { captureScreen, captureVoice, release } from "./share-capture.js";
import { contentOf, draft } from "./share-draft.js";
import { clock, complain, element, part, say, showSheet } from "./share-page.js";
import { listen } from "./share-speech.js";

/** @typedef {import("./share-draft.js").Attachment} Attachment */

const panel = element("#recorder");
const note = part("#note", HTMLInputElement);
const lastNote = element("#last-note");
const recordButton = part("#record", HTMLButtonElement);

const chunkMs = 1000;
/** Room for what is recorded while it stops. */
const spareBytes = 16 << 20;

/** @type {{recording: Attachment, recorder: MediaRecorder, stopped: Promise<unknown>} | undefined} */
let current;

/** @param {Attachment} attachment */
export const isBeingRecorded = (attachment) => current?.recording === attachment;

export async function stopRecording() {
  current?.recorder.stop();
  await current?.stopped;
}

/** @param {"screen" | "voice"} source @param {boolean} withSpeech */
export async function startRecording(source, withSpeech) {
  say("");
  recordButton.disabled = true;
  let stream;
  try {
    stream = await (source === "screen" ? captureScreenAndVoice() : captureVoice());
    await record(stream, source, withSpeech);
  } catch (error) {
    complain("Nothing is being recorded.", error);
  } finally {
    if (stream) release(stream);
    recordButton.disabled = false;
  }
}

async function captureScreenAndVoice() {
  const stream = await captureScreen();
  await captureVoice().then(
    (voice) => voice.getTracks().forEach((track) => stream.addTrack(track)),
    (error) => complain("This recording has no sound.", error));
  return stream;
}

/** Returns when the recording has ended. @param {MediaStream} stream @param {string} source @param {boolean} withSpeech */
async function record(stream, source, withSpeech) {
  const container = ["webm", "mp4"].find((name) => MediaRecorder.isTypeSupported(`audio/${name}`)) ?? "webm";
  const recorder = new MediaRecorder(stream, { mimeType: `${source === "screen" ? "video" : "audio"}/${container}` });
  recorder.start(chunkMs);
  const recording = draft.create("recordings", draft.freeName(source, container), []);
  const stopped = new Promise((done) => (recorder.onstop = done));
  current = { recording, recorder, stopped };

  const began = performance.now();
  const elapsed = () => Math.round((performance.now() - began) / 100) / 10;
  recorder.ondataavailable = ({ data }) => {
    recording.durationSec = elapsed();
    if (data.size) draft.append(recording, data);
    if (contentOf(recording).size + spareBytes > draft.roomFor(recording)) {
      recorder.stop();
      complain("The recording has stopped: a file may have 1 GiB, and all of them together 2 GiB.");
    }
  };
  recorder.onerror = () => complain("The browser has stopped the recording. What it recorded so far is kept.");
  for (const track of stream.getTracks()) track.onended = () => recorder.stop(); // by the browser's own button

  const beginLine = () => addLine(recording, elapsed());
  takeNotes(beginLine);
  const stopListening = withSpeech ? listen(beginLine) : undefined;
  const hidePanel = showPanel(elapsed);

  await stopped;
  current = undefined;
  stopListening?.();
  hidePanel();
  finish(recording);
}

/** @param {Attachment} recording @param {number} atSec @returns {(text: string) => void} sets its text */
function addLine(recording, atSec) {
  const line = { atSec, text: "" };
  recording.lines.push(line);
  return (text) => {
    line.text = text;
    lastNote.textContent = `${clock(atSec)} ${text}`;
    draft.update(recording);
  };
}

/** A note has the time of its first letter, and needs no Enter to be kept. @param {() => (text: string) => void} beginLine */
function takeNotes(beginLine) {
  /** @type {((text: string) => void) | undefined} */
  let setText;
  note.value = lastNote.textContent = "";
  note.oninput = () => (setText ??= beginLine())(note.value);
  element("#notes").onsubmit = (event) => {
    event.preventDefault();
    note.value = "";
    setText = undefined;
  };
}

/** @param {() => number} elapsed @returns {() => void} hides it */
function showPanel(elapsed) {
  const tick = () => (element("#clock").textContent = clock(elapsed()));
  const ticker = setInterval(tick, 250);
  tick();
  showSheet(false);
  panel.hidden = false;
  const stopButton = element("#stop-recording");
  stopButton.onclick = stopRecording;
  stopButton.focus();
  return () => {
    clearInterval(ticker);
    showSheet(true);
    if (panel.contains(document.activeElement)) element("#send").focus();
    panel.hidden = true;
  };
}

/** @param {Attachment} recording */
function finish(recording) {
  if (recording.chunks.length) return draft.update(recording);
  draft.write([draft.text, ...recording.lines.map(({ text }) => text)].filter(Boolean).join("\n"));
  draft.remove(recording);
  complain("The recording was empty. Any notes on it are in your text.");
}
