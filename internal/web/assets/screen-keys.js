// Typing on a box's screen. It all goes through a hidden field, since a phone's
// keyboard and an input method give text, and no keys.

import Keyboard from "./novnc/core/input/keyboard.js";
import keysyms from "./novnc/core/input/keysymdef.js";

/** @typedef {(keysym: number, code: string | null, down?: boolean) => void} SendKey Without `down`, it presses and releases. */

const named = {
  Backspace: 0xff08, Tab: 0xff09, Enter: 0xff0d, Escape: 0xff1b,
  ArrowLeft: 0xff51, ArrowUp: 0xff52, ArrowRight: 0xff53, ArrowDown: 0xff54, ControlLeft: 0xffe3,
};

/** Something for a phone's Backspace to delete: in an empty field it does nothing. */
const padding = "_".repeat(64) + " ";
const wayOut = "Shift+Esc leaves the screen";

export class Typist {
  #send;
  #field;
  #hint;
  #control;
  /** The field's text, as far as the screen has had it. */
  #sent = padding;
  #composing = false;

  /**
   * @param {HTMLElement} bar
   * @param {SendKey} send
   */
  constructor(bar, send) {
    const part = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (bar.querySelector(selector));
    this.#send = send;
    this.#field = /** @type {HTMLTextAreaElement} */ (part(".screen-field"));
    this.#hint = part(".screen-hint");
    this.#control = part("[data-key=ControlLeft]");
    this.#followKeys(part("[data-do=type]"));
    this.#followText();
    bar.addEventListener("mousedown", (event) => event.preventDefault()); // the field keeps the focus, and a phone its keyboard
    for (const [code, keysym] of Object.entries(named)) {
      part(`[data-key=${code}]`).addEventListener("click", () => this.#pressButton(keysym, code));
    }
  }

  start() {
    this.#field.focus({ preventScroll: true });
  }

  toggle() {
    if (document.activeElement === this.#field) this.#field.blur();
    else this.start();
  }

  /** @param {HTMLElement} exit gets the focus when the person leaves by keyboard */
  #followKeys(exit) {
    const field = this.#field;
    // This listener is the first, so it chooses what noVNC's gets.
    field.addEventListener("keydown", (event) => {
      if (event.key === "Escape" && event.shiftKey) {
        event.preventDefault();
        event.stopImmediatePropagation();
        exit.focus();
      } else if (event.isComposing || event.keyCode === 229 || ["Dead", "Unidentified"].includes(event.key)) {
        event.stopImmediatePropagation(); // it comes as text
      } else {
        this.#reset();
      }
    });
    const keyboard = new Keyboard(field);
    keyboard.onkeyevent = (...key) => this.#key(...key);
    field.addEventListener("focus", () => {
      this.#reset();
      keyboard.grab();
    });
    field.addEventListener("blur", () => {
      keyboard.ungrab(); // which releases the keys that are down
      this.#reset();
    });
  }

  #followText() {
    this.#field.addEventListener("compositionupdate", ({ data }) => {
      this.#composing = true;
      this.#hint.textContent = data;
    });
    this.#field.addEventListener("compositionend", () => {
      this.#composing = false;
      this.#sendText();
    });
    this.#field.addEventListener("input", () => {
      if (!this.#composing || this.#controlIsDown()) this.#sendText();
    });
  }

  /** Types what has changed in the field. */
  #sendText() {
    const before = [...this.#sent];
    const now = [...this.#field.value];
    let same = 0;
    while (same < before.length && before[same] === now[same]) same++;
    for (let i = same; i < before.length; i++) this.#key(named.Backspace, "Backspace");
    for (const character of now.slice(same)) {
      const control = { "\n": named.Enter, "\t": named.Tab }[character];
      this.#key(control ?? keysyms.lookup(character.codePointAt(0) ?? 0), null);
    }
    this.#sent = this.#field.value;
    this.#showWayOut();
    // Not at every letter: a phone's keyboard stumbles when its text changes under it.
    if (now.length < padding.length / 2 || now.length > padding.length * 4) this.#reset();
  }

  #reset() {
    this.#composing = false;
    this.#field.value = this.#sent = padding;
    this.#field.setSelectionRange(padding.length, padding.length);
    this.#showWayOut();
  }

  #showWayOut() {
    const typing = document.activeElement === this.#field;
    this.#hint.textContent = typing && !matchMedia("(pointer: coarse)").matches ? wayOut : "";
  }

  /**
   * @param {number} keysym
   * @param {string} code
   */
  #pressButton(keysym, code) {
    if (this.#composing) this.#sendText();
    this.#reset();
    if (keysym === named.ControlLeft) this.#control.setAttribute("aria-pressed", String(!this.#controlIsDown()));
    else this.#key(keysym, code);
  }

  #controlIsDown() {
    return this.#control.getAttribute("aria-pressed") === "true";
  }

  /**
   * Sends a key. The Ctrl button holds for one.
   * @type {SendKey}
   */
  #key = (keysym, code, down) => {
    const withControl = down !== false && this.#controlIsDown();
    if (withControl) this.#send(named.ControlLeft, "ControlLeft", true);
    this.#send(keysym, code, down);
    if (withControl) {
      this.#send(named.ControlLeft, "ControlLeft", false);
      this.#control.setAttribute("aria-pressed", "false");
    }
  };
}
