// Keeps records of one review in IndexedDB. A key is a list, and names all the keys that begin with it too.

import { review } from "./share-page.js";

/** @typedef {(string | number)[]} Key */

const keptForMs = 30 * 24 * 60 * 60 * 1000;
const maxBytesInMemory = 64 << 20;

/** @param {Key} key */
const under = (key) => IDBKeyRange.bound(key, [...key, []]); // a list sorts after all else

/** @type {Promise<IDBDatabase> | undefined} */
let database;

function open() {
  return (database ??= new Promise((resolve, reject) => {
    const request = indexedDB.open("boxgate-drafts");
    request.onupgradeneeded = () => request.result.createObjectStore("records").createIndex("savedAt", "savedAt");
    request.onerror = () => reject(request.error);
    request.onsuccess = () => {
      request.result.onclose = () => (database = undefined); // a phone may close it in the background
      resolve(request.result);
    };
  }));
}

/**
 * @template T
 * @param {(records: IDBObjectStore) => IDBRequest<T>} ask
 * @returns {Promise<T>} once the transaction is complete
 */
async function transact(ask) {
  const transaction = (await open()).transaction("records", "readwrite");
  const request = ask(transaction.objectStore("records"));
  transaction.commit(); // at once, or a reload would abort it
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = transaction.onerror = () => reject(request.error ?? transaction.error);
  });
}

/** @param {Key} key @param {unknown} value */
export const put = (key, value) => transact((records) => records.put(value, [review, ...key]));

/** @param {Key} key */
export const list = (key) => transact((records) => records.getAll(under([review, ...key])));

/** @param {Key} key */
export const drop = (key) => transact((records) => records.delete(under([review, ...key])));

/** Safari's private tabs store no blobs, but do store bytes, in memory. @param {Key} key @param {Blob} blob */
export async function putBlob(key, blob) {
  try {
    await put(key, blob);
  } catch (error) {
    if (blob.size > maxBytesInMemory) throw error;
    await put(key, { type: blob.type, bytes: await blob.arrayBuffer() });
  }
}

/** @param {Key} key @returns {Promise<Blob[]>} */
export async function listBlobs(key) {
  return (await list(key)).map((kept) => (kept instanceof Blob ? kept : new Blob([kept.bytes], { type: kept.type })));
}

/** Drops the other reviews that have a record with an old `savedAt`. */
export async function dropAbandoned() {
  const old = await transact((records) => records.index("savedAt").getAllKeys(IDBKeyRange.upperBound(Date.now() - keptForMs)));
  for (const [other] of /** @type {[string][]} */ (old)) {
    if (other !== review) await transact((records) => records.delete(under([other])));
  }
}
