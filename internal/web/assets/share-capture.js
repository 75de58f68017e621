// What the browser can capture. A phone has no screen capture, and a page without HTTPS has none of it.

import { encode } from "./share-strokes.js";

export const canCaptureScreen = Boolean(navigator.mediaDevices?.getDisplayMedia);
export const canRecord = Boolean(navigator.mediaDevices?.getUserMedia) && "MediaRecorder" in window;

/** @type {Record<string, string>} */
const refusals = {
  NotAllowedError: "was not allowed. The browser’s settings for this site can allow it.",
  NotFoundError: "was not found on this device.",
  NotReadableError: "is in use by another program, or blocked by the system.",
};

/** @param {string} device @returns {(error: Error) => never} */
const explain = (device) => (error) => {
  throw new Error(`${device} ${refusals[error.name] ?? `failed: ${error.message}`}`);
};

export function captureScreen() {
  const options = { video: true, preferCurrentTab: true };
  return navigator.mediaDevices.getDisplayMedia(options).catch(explain("Screen capture"));
}

export const captureVoice = () => navigator.mediaDevices.getUserMedia({ audio: true }).catch(explain("The microphone"));

/** @param {MediaStream} stream */
export const release = (stream) => stream.getTracks().forEach((track) => track.stop());

export async function captureStill() {
  const stream = await captureScreen();
  try {
    const video = Object.assign(document.createElement("video"), { srcObject: stream, muted: true });
    await video.play();
    await new Promise((done) => setTimeout(done, 300)); // for the browser's own question to fade
    const canvas = Object.assign(document.createElement("canvas"), { width: video.videoWidth, height: video.videoHeight });
    canvas.getContext("2d")?.drawImage(video, 0, 0);
    return await encode(canvas);
  } finally {
    release(stream);
  }
}
