// Talks to the gateway over a connection that may come and go. Each request is safe to repeat.

import { path, sentence } from "./share-page.js";

const partBytes = 2 << 20;
const pausesMs = [250, 750, 2000];

/**
 * @param {string} route under the share link
 * @param {RequestInit & {signal: AbortSignal}} options
 * @returns {Promise<any>} the reply's JSON
 */
export async function request(route, options) {
  for (const pause of [0, ...pausesMs]) {
    if (pause) await new Promise((done) => setTimeout(done, pause));
    const reply = await fetch(path + route, options).catch(() => undefined);
    const body = await reply?.json().catch(() => undefined);
    if (reply?.ok && body) return body;
    options.signal.throwIfAborted();
    if (reply && reply.status >= 400 && reply.status < 500 && ![408, 425, 429].includes(reply.status)) {
      throw new Error(body?.error ? `${sentence(body.error)} ${body.hint ?? ""}` : `The server answered ${reply.status}.`);
    }
  }
  throw new Error("The server does not answer. Check your connection, and send again.");
}

/**
 * Sends the parts of a file that the gateway does not have yet.
 * @param {{id: string, name: string, content: Blob}} file
 * @param {AbortSignal} signal
 * @param {(bytes: number) => void} onStored
 */
export async function upload({ id, name, content }, signal, onStored) {
  let stored = 0;
  let body = new ArrayBuffer(0); // an empty part asks how far an earlier attempt came
  do {
    ({ bytes: stored } = await request(`/files/${id}?offset=${stored}`, { method: "PUT", body, signal }));
    onStored(stored);
    body = await content.slice(stored, stored + partBytes).arrayBuffer().catch(() => {
      throw new Error(`${name} has changed or gone since it was attached. Remove it, and attach it again.`);
    });
  } while (body.byteLength);
}
