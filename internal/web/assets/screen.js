// <box-screen src="/path/of/socket" operate> shows a box's screen. Without `operate` it only watches.
// The page gives it a height. Its `data-state` is connecting, connected or closed.

import RFB from "./novnc/core/rfb.js";
import { Typist } from "./screen-keys.js";
import { Zoom } from "./screen-zoom.js";

/** After these the gateway has said why, and trying again is up to the person. */
const finalCloseCodes = [4000, 4001];
const firstPause = 500;
const longestPause = 15_000;

// There is no shadow root, in which noVNC would lose its cursor on a touch screen.
const markup = `
<div class="screen-view" tabindex="0" role="group" aria-label="The box's screen"><div class="screen-stage"></div></div>
<div class="screen-state"><p role="status"></p><button type="button" data-do="connect">Connect again</button></div>
<div class="screen-bar">
  <textarea class="screen-field" tabindex="-1" aria-label="Type on the box's screen. Shift+Escape leaves."
    autocapitalize="off" autocomplete="off" autocorrect="off" spellcheck="false"></textarea>
  <button type="button" data-do="type">Keyboard</button>
  <span class="screen-hint" aria-hidden="true"></span>
  <button type="button" data-do="zoom-out" aria-label="Zoom out">−</button>
  <button type="button" data-do="zoom-in" aria-label="Zoom in">+</button>
  <button type="button" data-do="fill">Full screen</button>
  <div class="screen-keys" role="group" aria-label="Keys">
    <button type="button" data-key="Escape">Esc</button>
    <button type="button" data-key="Tab">Tab</button>
    <button type="button" data-key="ControlLeft" aria-pressed="false">Ctrl</button>
    <button type="button" data-key="ArrowLeft" aria-label="Left">←</button>
    <button type="button" data-key="ArrowDown" aria-label="Down">↓</button>
    <button type="button" data-key="ArrowUp" aria-label="Up">↑</button>
    <button type="button" data-key="ArrowRight" aria-label="Right">→</button>
    <button type="button" data-key="Backspace" aria-label="Backspace">⌫</button>
    <button type="button" data-key="Enter">Enter</button>
  </div>
</div>`;

class BoxScreen extends HTMLElement {
  static observedAttributes = ["operate"];

  /** @type {RFB | undefined} */
  #rfb;
  /** Ends all that belongs to one connection, or to the wait for the next. */
  #attempt = new AbortController();
  #pause = firstPause;

  connectedCallback() {
    if (!this.firstElementChild) this.#build();
    this.#connect();
  }

  disconnectedCallback() {
    this.#attempt.abort();
    this.#rfb?.disconnect();
    this.#rfb = undefined;
  }

  attributeChangedCallback() {
    if (this.#rfb) this.#rfb.viewOnly = !this.hasAttribute("operate");
  }

  /** @param {string} selector */
  #part(selector) {
    return /** @type {HTMLElement} */ (this.querySelector(selector));
  }

  #build() {
    this.innerHTML = markup;
    const view = this.#part(".screen-view");
    const zoom = new Zoom(view, this.#part(".screen-stage"));
    const typist = new Typist(this.#part(".screen-bar"), (...key) => this.#rfb?.sendKey(...key));
    const actions = {
      "connect": () => { view.focus(); this.#connect(); },
      "type": () => typist.toggle(),
      "zoom-in": () => zoom.by(1.5),
      "zoom-out": () => zoom.by(1 / 1.5),
      "fill": () => (document.fullscreenElement ? document.exitFullscreen() : this.requestFullscreen()),
    };
    for (const [name, action] of Object.entries(actions)) {
      this.#part(`[data-do=${name}]`).addEventListener("click", action);
    }
    this.#part("[data-do=fill]").hidden = !document.fullscreenEnabled;
    // A finger must not bring up the phone's keyboard with every tap.
    view.addEventListener("pointerdown", (event) => event.pointerType === "mouse" && typist.start());
  }

  #connect() {
    this.#attempt.abort();
    this.#attempt = new AbortController();
    this.#show("connecting", this.#pause === firstPause ? "Connecting to the screen…" : "The connection was lost. Trying again…");

    const url = new URL(this.getAttribute("src") ?? "", location.href);
    url.protocol = url.protocol.replace("http", "ws");
    const socket = new WebSocket(url); // noVNC would keep the reason for a close to itself
    socket.addEventListener("close", (event) => this.#closed(event), { signal: this.#attempt.signal });

    this.#rfb = Object.assign(new RFB(this.#part(".screen-stage"), socket), {
      viewOnly: !this.hasAttribute("operate"), scaleViewport: true, focusOnClick: false, showDotCursor: true, background: "none",
    });
    document.querySelector("body > canvas:last-child")?.setAttribute("aria-hidden", "true"); // noVNC's cursor, on a touch screen
    this.#rfb.addEventListener("connect", () => {
      this.#pause = firstPause;
      this.#show("connected", "");
    });
  }

  /** @param {CloseEvent} event */
  #closed({ code, reason }) {
    this.#rfb = undefined;
    if (finalCloseCodes.includes(code)) {
      this.#pause = firstPause;
      this.#show("closed", reason.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, "."));
      return;
    }
    this.#show("connecting", "The connection was lost. Trying again…");
    const { signal } = this.#attempt;
    setTimeout(() => {
      // Connecting wakes the box, which a tab that nobody looks at must not do.
      if (document.hidden) document.addEventListener("visibilitychange", () => this.#connect(), { signal });
      else if (!signal.aborted) this.#connect();
    }, this.#pause);
    this.#pause = Math.min(this.#pause * 2, longestPause);
  }

  /**
   * @param {"connecting" | "connected" | "closed"} state
   * @param {string} words
   */
  #show(state, words) {
    this.dataset.state = state;
    const status = this.#part("[role=status]");
    if (status.textContent !== words) status.textContent = words;
  }
}

const sheet = Object.assign(document.createElement("link"), { rel: "stylesheet", href: new URL("screen.css", import.meta.url).href });
sheet.addEventListener("load", () => customElements.define("box-screen", BoxScreen));
document.head.append(sheet);
