import assert from "node:assert/strict";
import { test } from "node:test";
import { Sandbox, Secret, Template, Volume } from "e2b";
import { newToken } from "./gateway.mjs";

const sandbox = await Sandbox.create();
const { commands, files, pty } = sandbox;

const unsupported = {
  'template "python"': () => Sandbox.create("python"),
  '"network"': () => Sandbox.create({ network: { denyOut: ["192.0.2.1"] } }),
  allowInternetAccess: () => Sandbox.create({ allowInternetAccess: false }),
  '"volumeMounts"': () => Sandbox.create({ volumeMounts: { "/data": "v" } }),
  '"mcp"': () => Sandbox.create({ mcp: {} }),
  '"iam"': () => Sandbox.create({ iam: { tokens: { t: { audience: "a", tokenType: "JWT-SVID" } } } }),
  onTimeout: () => Sandbox.create({ lifecycle: { onTimeout: "pause" } }),
  '"autoResume"': () => Sandbox.create({ lifecycle: { autoResume: false } }),
  '"boxgate.port"': () => Sandbox.create({ metadata: { "boxgate.port": "1" } }),
  keepMemory: () => sandbox.pause({ keepMemory: false }),
  '"memory"': () => sandbox.connect({ onResume: "reboot" }),
  "/network": () => sandbox.updateNetwork({}),
  "/metrics": () => sandbox.getMetrics(),
  "/fork": () => sandbox.fork(),
  "POST /e2b/sandboxes/\\w+/snapshots": () => sandbox.createSnapshot(),
  "GET /e2b/snapshots": () => sandbox.listSnapshots().nextItems(),
  "DELETE /e2b/templates": () => Sandbox.deleteSnapshot("s"),
  "GET /e2b/templates": () => Template.exists("t"),
  "/volumes": () => Volume.create("v"),
  "/secrets": () => Secret.create("s", "v"),
  "file's metadata": () => files.write("a", "b", { metadata: { c: "d" } }),
};
for (const [what, call] of Object.entries(unsupported)) {
  test(what, () => assert.rejects(call, new RegExp(`${what}.* is not supported \\(400 invalid\\)\\. \\w`)));
}

test("other users", async () => {
  const user = "root";
  for (const call of [
    () => commands.run("true", { user }), () => pty.create({ cols: 1, rows: 1, user }),
    () => files.read("a", { user }), () => files.write("a", "b", { user }), () => files.exists("a", { user }),
  ]) await assert.rejects(call, { name: "InvalidArgumentError", message: /the user "root" is not supported/ });
});

test("signed URLs", async () => {
  for (const [method, url] of [["GET", await sandbox.downloadUrl("a")], ["POST", await sandbox.uploadUrl("a")]]) {
    assert.match((await (await fetch(url, { method })).json()).message, /are not supported/);
  }
});

test("limits", async () => {
  await assert.rejects(Sandbox.create({ timeoutMs: -5000 }), /400 invalid/);
  await assert.rejects(Sandbox.create({ metadata: { a: "x".repeat(2000) } }), /more than 1024 bytes/);
  await assert.rejects(sandbox.setTimeout(1e15), /400 invalid/);
  await assert.rejects(Sandbox.list({ limit: 101 }).nextItems(), /from 1 to 100/);
  await assert.rejects(Sandbox.list({ query: { state: ["odd"] } }).nextItems(), /running or paused/);
  await assert.rejects(commands.run("x".repeat(200_000)), /the limit is/);
  await assert.rejects(commands.run("x".repeat(2_000_000)), /413 request_too_large/);
  await assert.rejects(commands.run("true", { timeoutMs: 2e8 }), /86400/);
  await assert.rejects(pty.create({ cols: 0, rows: 1 }), /cols/);
  await assert.rejects(files.list(".", { depth: 65 }), /depth/);
  await assert.rejects(files.write(Array(1001).fill({ path: "/dev/shm/a", data: "" })), /can write 1000 files/);
});

test("keys and roles", async () => {
  await assert.rejects(Sandbox.create({ apiKey: "wrong" }), { name: "AuthenticationError", message: /Set E2B_API_KEY/ });
  const apiKey = await newToken("human");
  await assert.rejects(Sandbox.create({ apiKey }), /403 forbidden/);
  const looking = await Sandbox.connect(sandbox.sandboxId, { apiKey });
  assert.equal(await looking.files.exists("/work"), true);
  for (const call of [() => looking.commands.run("true"), () => looking.files.write("a", "b"), () => looking.kill()]) {
    await assert.rejects(call, /403 forbidden/);
  }
});

test("no refused create has left a sandbox", async () => assert.equal((await Sandbox.list().nextItems()).length, 1));
