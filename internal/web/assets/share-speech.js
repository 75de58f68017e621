// Writes down speech with the browser's own recognition.

import { complain } from "./share-page.js";

const browser = /** @type {any} */ (window);
const Recognition = browser.SpeechRecognition ?? browser.webkitSpeechRecognition;

export const canRecognizeSpeech = Boolean(Recognition);

/**
 * @param {() => (text: string) => void} beginLine returns the way to set the new line's text, which the browser revises as it hears more
 * @returns {() => void} stops listening
 */
export function listen(beginLine) {
  const recognition = Object.assign(new Recognition(), { continuous: true, interimResults: true, lang: navigator.language });
  let wanted = true;
  /** @type {((text: string) => void)[]} */
  let lines = [];
  recognition.onresult = (/** @type {{resultIndex: number, results: SpeechRecognitionResultList}} */ { resultIndex, results }) => {
    for (let index = resultIndex; index < Math.max(results.length, lines.length); index++) {
      (lines[index] ??= beginLine())(results[index]?.[0]?.transcript.trim() ?? "");
    }
    lines.length = results.length; // it may have joined its guesses into fewer
  };
  recognition.onerror = (/** @type {{error: string}} */ { error }) => {
    if (!wanted || error === "no-speech") return;
    wanted = false;
    complain(`Speech recognition has stopped (${error}). The recording goes on, and you can type notes.`);
  };
  recognition.onend = () => { // browsers end it after a silence
    lines = [];
    if (wanted) recognition.start();
  };
  recognition.start();
  return () => {
    wanted = false;
    recognition.stop();
  };
}
