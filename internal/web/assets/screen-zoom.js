// Zooming and panning a box's screen. noVNC fits its canvas to the stage, so the stage grows, and the view scrolls.

const mostZoom = 8;

/** @typedef {{type: string, clientX: number, clientY: number, magnitudeX: number, magnitudeY: number}} Gesture */

export class Zoom {
  #view;
  #stage;
  /** At 1 the whole screen fits. */
  #level = 1;
  /** @type {Gesture | undefined} */
  #lastGesture;

  /**
   * @param {HTMLElement} view
   * @param {HTMLElement} stage
   */
  constructor(view, stage) {
    this.#view = view;
    this.#stage = stage;
    new ResizeObserver(() => this.#layOut()).observe(view, { box: "border-box" });
    for (const type of ["gesturestart", "gesturemove"]) {
      view.addEventListener(type, (event) => this.#follow(/** @type {CustomEvent<Gesture>} */ (event)), { capture: true });
    }
  }

  /**
   * Zooms, and keeps a point of the window in its place: by default the view's middle.
   * @param {number} factor
   * @param {{clientX: number, clientY: number}} [point]
   */
  by(factor, point) {
    const view = this.#view.getBoundingClientRect();
    const { clientX, clientY } = point ?? { clientX: view.left + view.width / 2, clientY: view.top + view.height / 2 };
    const before = this.#stage.getBoundingClientRect();
    this.#level = Math.min(Math.max(this.#level * factor, 1), mostZoom);
    this.#layOut();
    const after = this.#stage.getBoundingClientRect();
    this.#view.scrollBy(
      after.left + (clientX - before.left) * after.width / before.width - clientX,
      after.top + (clientY - before.top) * after.height / before.height - clientY,
    );
  }

  #layOut() {
    const { width = 0, height = 0 } = this.#stage.querySelector("canvas") ?? {};
    const scale = this.#level * Math.min(this.#view.offsetWidth / width, this.#view.offsetHeight / height);
    const zoomed = this.#level > 1 && Number.isFinite(scale);
    this.#stage.style.width = zoomed ? `${width * scale}px` : "";
    this.#stage.style.height = zoomed ? `${height * scale}px` : "";
  }

  /**
   * Takes from noVNC a pinch, and while zoomed in a drag with two fingers, which would otherwise scroll in the box.
   * @param {CustomEvent<Gesture>} event
   */
  #follow(event) {
    const now = event.detail;
    if (now.type !== "pinch" && !(now.type === "twodrag" && this.#level > 1)) return;
    event.stopPropagation();
    const last = event.type === "gesturemove" ? this.#lastGesture : undefined;
    this.#lastGesture = now;
    if (last && now.type === "pinch") {
      this.by(Math.hypot(now.magnitudeX, now.magnitudeY) / (Math.hypot(last.magnitudeX, last.magnitudeY) || 1), now);
    } else if (last) {
      this.#view.scrollBy(last.magnitudeX - now.magnitudeX, last.magnitudeY - now.magnitudeY);
    }
  }
}
