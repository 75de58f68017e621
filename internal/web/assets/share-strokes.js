// Paints strokes over a picture.

import { contentOf, randomId } from "./share-draft.js";

/** @typedef {import("./share-draft.js").Stroke} Stroke */

/** A phone refuses a much larger canvas. */
const maxSide = 3000;

/** @param {Blob} content */
export async function decode(content) {
  const picture = new Image();
  picture.src = URL.createObjectURL(content);
  try {
    await picture.decode();
    return picture;
  } catch {
    throw new Error("This browser cannot read the picture. Use a PNG or JPEG, or attach it as a file.");
  } finally {
    URL.revokeObjectURL(picture.src);
  }
}

/** @param {HTMLCanvasElement} canvas @param {HTMLImageElement} picture */
export function fit(canvas, { naturalWidth, naturalHeight }) {
  const scale = Math.min(1, maxSide / Math.max(naturalWidth, naturalHeight));
  canvas.width = Math.ceil(naturalWidth * scale);
  canvas.height = Math.ceil(naturalHeight * scale);
}

/** @param {HTMLCanvasElement} canvas @param {HTMLImageElement} picture @param {Stroke[]} strokes with points from 0 to 1 */
export function paint(canvas, picture, strokes) {
  const { width, height } = canvas;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.clearRect(0, 0, width, height);
  context.drawImage(picture, 0, 0, width, height);
  context.lineCap = context.lineJoin = "round";
  context.lineWidth = Math.max(2, Math.max(width, height) / 160);
  for (const { ink, points } of strokes) {
    context.strokeStyle = ink;
    context.beginPath();
    for (const [x, y] of points) {
      context.lineTo(x * width, y * height);
      context.lineTo(x * width + 0.01, y * height); // a line of no length would leave no dot
    }
    context.stroke();
  }
}

/** @param {HTMLCanvasElement} canvas @param {string} [type] @returns {Promise<Blob>} */
export function encode(canvas, type) {
  return new Promise((resolve, reject) =>
    canvas.toBlob((blob) => (blob ? resolve(blob) : reject(new Error("This browser could not make the picture."))), type));
}

/** @type {WeakMap<Stroke[], {id: string, content: Blob}>} */
const flattened = new WeakMap();

/**
 * Returns a drawing as one picture. Each has an id of its own, so that no upload joins parts of two.
 * @param {import("./share-draft.js").Attachment} drawing
 */
export async function flatten(drawing) {
  const { strokes, name } = drawing;
  let result = flattened.get(strokes);
  if (!result) {
    const canvas = document.createElement("canvas");
    const picture = await decode(contentOf(drawing));
    fit(canvas, picture);
    paint(canvas, picture, strokes);
    result = { id: randomId(), content: await encode(canvas, name.endsWith(".jpg") ? "image/jpeg" : "image/png") };
    flattened.set(strokes, result);
  }
  return result;
}
