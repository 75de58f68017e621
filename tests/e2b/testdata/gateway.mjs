// What the scripts do beside the SDK.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

export const origin = new URL(process.env.E2B_API_URL).origin;

export const boxOf = (sandbox) => `/v1/boxes/${sandbox.sandboxId.split("-")[0]}`;

// rest calls the gateway's own API as its admin.
export async function rest(method, path, body, status = 200) {
  const headers = { Authorization: `Bearer ${process.env.ADMIN_TOKEN}` };
  const response = await fetch(origin + path, { method, headers, body: JSON.stringify(body) });
  const reply = await response.json();
  assert.equal(response.status, status, JSON.stringify(reply));
  return reply;
}

export const newToken = async (role, team) => (await rest("POST", "/v1/tokens", { name: role, role, team }, 201)).token;

// until leaves giving up to the Go test.
export async function until(condition) {
  while (!(await condition())) await sleep(20);
}
