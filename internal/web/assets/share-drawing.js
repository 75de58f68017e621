// The view in which a person draws on a picture, with a finger, a mouse or the keyboard.

import { contentOf, draft } from "./share-draft.js";
import { complain, element, part, say } from "./share-page.js";
import { decode, fit, paint } from "./share-strokes.js";

/** @typedef {import("./share-draft.js").Attachment} Attachment */

const view = part("#drawing", HTMLDialogElement);
const canvas = part("canvas", HTMLCanvasElement, view);

/** @type {Record<string, [number, number]>} */
const arrows = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const keyStep = 0.02;

/** @param {Promise<Blob> | Blob} source */
export async function drawOn(source) {
  try {
    const content = await source;
    const picture = await decode(content);
    const name = draft.freeName("drawing", content.type === "image/jpeg" ? "jpg" : "png");
    open(draft.create("annotations", name, [content]), picture);
  } catch (error) {
    complain("There is no picture to draw on.", error);
  }
}

/** @param {Attachment} drawing */
export async function resumeDrawing(drawing) {
  open(drawing, await decode(contentOf(drawing)));
}

/** Takes an attachment out of the draft, with a way back. @param {Attachment} attachment */
export function discard(attachment) {
  draft.remove(attachment);
  say(`Removed ${attachment.name}.`, () => draft.add(attachment));
}

/** @param {Attachment} drawing @param {HTMLImageElement} picture */
function open(drawing, picture) {
  const pen = new Pen(drawing, picture);
  followPointer(pen);
  followKeys(pen);
  element("#undo-stroke").onclick = () => pen.undo();
  element("#discard-drawing").onclick = () => discard(drawing);
  view.onclose = () => {
    pen.lift();
    draft.update(drawing);
  };
  say("");
  fit(canvas, picture);
  pen.repaint();
  view.showModal();
  element("#keep-drawing").focus();
}

class Pen {
  /** @type {[number, number]} */
  at = [0.5, 0.5];
  /** The stroke under way. @type {import("./share-draft.js").Stroke | undefined} */
  stroke;
  /** Whether to show where it is, as the keyboard has no pointer. */
  shown = false;

  /** @param {Attachment} drawing @param {HTMLImageElement} picture */
  constructor(drawing, picture) {
    this.drawing = drawing;
    this.picture = picture;
  }

  get ink() {
    return getComputedStyle(element("#inks :checked")).color;
  }

  /** @param {number} x @param {number} y */
  move(x, y) {
    this.at = [Math.min(Math.max(x, 0), 1), Math.min(Math.max(y, 0), 1)];
    this.stroke?.points.push(this.at);
    this.repaint();
  }

  press() {
    this.stroke = { ink: this.ink, points: [this.at] };
    this.repaint();
  }

  lift() {
    if (this.stroke) this.#keep([...this.drawing.strokes, this.stroke]);
  }

  undo() {
    this.#keep(this.drawing.strokes.slice(0, this.stroke ? undefined : -1));
  }

  repaint() {
    const tip = this.stroke ?? { ink: this.ink, points: this.shown ? [this.at] : [] };
    paint(canvas, this.picture, [...this.drawing.strokes, tip]);
  }

  /** @param {import("./share-draft.js").Stroke[]} strokes */
  #keep(strokes) {
    this.stroke = undefined;
    this.drawing.strokes = strokes;
    draft.update(this.drawing);
    this.repaint();
  }
}

/** @param {Pen} pen */
function followPointer(pen) {
  /** @param {PointerEvent} event */
  const move = ({ offsetX, offsetY }) => pen.move(offsetX / canvas.clientWidth, offsetY / canvas.clientHeight);
  canvas.onpointerdown = (event) => {
    if (!event.isPrimary || event.button) return;
    canvas.setPointerCapture(event.pointerId);
    pen.lift();
    pen.shown = false;
    move(event);
    pen.press();
  };
  canvas.onpointermove = (event) => event.isPrimary && event.buttons && pen.stroke && move(event);
  canvas.onpointerup = () => pen.lift();
  canvas.onpointercancel = () => pen.stroke && pen.undo(); // a second finger has made it a pinch
}

/** @param {Pen} pen */
function followKeys(pen) {
  canvas.onkeydown = (event) => {
    const arrow = arrows[event.key];
    if (!arrow && event.key !== " ") return;
    event.preventDefault();
    pen.shown = true;
    if (arrow) pen.move(pen.at[0] + arrow[0] * keyStep, pen.at[1] + arrow[1] * keyStep);
    else if (pen.stroke) pen.lift();
    else pen.press();
  };
}
