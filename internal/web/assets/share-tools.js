// The Draw, Record and Attach buttons, each with the choices that this browser has.

import { canCaptureScreen, canRecord, captureStill } from "./share-capture.js";
import { draft } from "./share-draft.js";
import { drawOn } from "./share-drawing.js";
import { complain, element, part, path, say } from "./share-page.js";
import { startRecording } from "./share-recording.js";
import { canRecognizeSpeech } from "./share-speech.js";
import { hasEnded } from "./share-stage.js";
import { encode } from "./share-strokes.js";

export function offerTools() {
  offerDrawing();
  offerRecording();
  offerAttaching();
  element("#tools").hidden = false;
}

function offerDrawing() {
  opens("#draw", "#draw-choices");
  const onScreen = element("#draw-on-screen");
  element("#draw").addEventListener("click", () => {
    const boxScreen = document.querySelector("box-screen[data-state=connected] canvas"); // this a phone can copy too
    onScreen.hidden = hasEnded() || !(boxScreen || canCaptureScreen);
    onScreen.onclick = () => drawOn(boxScreen instanceof HTMLCanvasElement ? encode(boxScreen) : captureStill());
  });
  element("#draw-on-shot").onclick = () => drawOn(fetchShot());
  picks("#draw-on-file", "#pick-picture", (files) => files.forEach(drawOn));
}

async function fetchShot() {
  const reply = await fetch(`${path}/shot`).catch(() => undefined);
  if (!reply?.ok) throw new Error("The agent’s picture could not be loaded. Try again, or use a screenshot.");
  return reply.blob();
}

function offerRecording() {
  opens("#record", "#record-choices");
  const speech = part("#speech input", HTMLInputElement);
  element("#speech").hidden = !canRecord || !canRecognizeSpeech;
  element("#record-screen").hidden = !canRecord || !canCaptureScreen;
  element("#record-screen").onclick = () => startRecording("screen", speech.checked);
  element("#record-voice").hidden = !canRecord;
  element("#record-voice").onclick = () => startRecording("voice", speech.checked);
  element("#record-limits").textContent = recordingLimits();
  picks("#attach-recording", "#pick-recording", attach);
}

function recordingLimits() {
  const instead = "Use this device’s own recorder, and attach the result.";
  if (!isSecureContext) return `Browsers record only on pages with HTTPS, and this link has none. ${instead}`;
  if (!canRecord) return `This browser cannot record. ${instead}`;
  return canCaptureScreen ? "" : `This browser cannot record the screen. ${instead}`;
}

function offerAttaching() {
  picks("#attach", "#pick-files", attach);
  const sheet = part("#sheet", HTMLFieldSetElement);
  // Text copied from a document comes with a picture of itself.
  sheet.onpaste = ({ clipboardData }) => clipboardData?.types.includes("text/plain") || attach([...(clipboardData?.files ?? [])]);
  document.ondragover = document.ondrop = (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    if (event.type === "drop" && !sheet.disabled) attach([...event.dataTransfer.files]);
  };
}

/** @param {File[]} files */
function attach(files) {
  say("");
  const refused = [];
  for (const file of files) {
    try {
      draft.create(/^(audio|video)\//.test(file.type) ? "recordings" : "files", file.name, [file]);
    } catch (error) {
      refused.push(file.name);
      complain(`Not attached: ${refused.join(", ")}.`, error);
    }
  }
}

/** @param {string} button @param {string} choices */
function opens(button, choices) {
  const dialog = part(choices, HTMLDialogElement);
  element(button).onclick = () => dialog.showModal();
  dialog.onclick = ({ target }) => void (target === dialog && dialog.close()); // beside it
}

/** @param {string} button @param {string} input @param {(files: File[]) => void} take */
function picks(button, input, take) {
  const picker = part(input, HTMLInputElement);
  element(button).onclick = () => picker.click();
  picker.onchange = () => {
    take([...(picker.files ?? [])]);
    picker.value = ""; // or the same file could not be picked again
  };
}
