import assert from "node:assert/strict";
import { test } from "node:test";
import { Sandbox, SandboxNotFoundError } from "e2b";
import { boxOf, newToken, rest, until } from "./gateway.mjs";

const hour = 3_600_000;
const lifeOf = async (sandbox) => {
  const { startedAt, endAt } = await sandbox.getInfo();
  return Math.round((endAt - startedAt) / hour);
};

test("create, connect, getInfo and kill", async () => {
  const made = await Sandbox.create("base", { metadata: { a: "b" }, envs: { WHO: "me" }, allowInternetAccess: true, lifecycle: { onTimeout: "kill" } });
  const sandbox = await Sandbox.connect(made.sandboxId);
  assert.equal((await sandbox.commands.run("echo $WHO")).stdout, "me\n");
  const { sandboxId, templateId, metadata, state } = await sandbox.getInfo();
  assert.deepEqual([sandboxId, templateId, metadata, state], [made.sandboxId, "base", { a: "b" }, "running"]);
  assert.equal(await sandbox.isRunning(), true);

  assert.deepEqual([await sandbox.kill(), await sandbox.kill(), await sandbox.isRunning()], [true, false, false]);
  await assert.rejects(sandbox.getInfo(), SandboxNotFoundError);
  await assert.rejects(Sandbox.connect(sandboxId), SandboxNotFoundError);
  await assert.rejects(sandbox.commands.run("true"), SandboxNotFoundError);
  await assert.rejects(sandbox.files.exists("a"), /410 box_stopped/);
  await assert.rejects(sandbox.files.read("a"), /410 box_stopped/);
});

test("a sandbox is found by its whole id, in its own team", async () => {
  const { sandboxId } = await Sandbox.create();
  const plain = await rest("POST", "/v1/boxes", {}, 201);
  for (const id of [sandboxId.split("-")[0], sandboxId.slice(0, -1), "-e2b-", plain.id]) await assert.rejects(Sandbox.connect(id), SandboxNotFoundError);
  await assert.rejects(Sandbox.connect(sandboxId, { apiKey: await newToken("agent", "others") }), SandboxNotFoundError);
});

test("setTimeout moves the end, and connect only puts it off", async () => {
  const sandbox = await Sandbox.create({ timeoutMs: 2 * hour });
  await sandbox.connect();
  assert.equal(await lifeOf(sandbox), 2);
  await sandbox.connect({ timeoutMs: 3 * hour });
  assert.equal(await lifeOf(sandbox), 3);
  await sandbox.setTimeout(hour);
  assert.equal(await lifeOf(sandbox), 1);

  const busy = await sandbox.commands.run("sleep 600", { background: true });
  await sandbox.setTimeout(0);
  await assert.rejects(busy.wait(), /deadline passed/);
  await until(async () => !(await sandbox.isRunning()));
});

test("a pause keeps the commands, and has no deadline", async () => {
  const sandbox = await Sandbox.create();
  const reader = await sandbox.commands.run("cat", { background: true, stdin: true });
  assert.deepEqual([await sandbox.pause(), await sandbox.pause(), await sandbox.isRunning()], [true, false, false]);
  await assert.rejects(reader.wait(), /the sandbox was paused/);
  assert.equal((await sandbox.getInfo()).state, "paused");
  const { state, deadline } = await rest("GET", boxOf(sandbox));
  assert.deepEqual([state, deadline], ["frozen", undefined]);

  await sandbox.connect();
  assert.ok((await rest("GET", boxOf(sandbox))).deadline);
  const again = await sandbox.commands.connect(reader.pid);
  await again.sendStdin("still here");
  await again.closeStdin();
  assert.equal((await again.wait()).stdout, "still here");
});

test("a pause that fails says so", async () => {
  const sandbox = await Sandbox.create();
  const other = rest("POST", boxOf(sandbox) + "/exec", { cmd: "until test -e done; do sleep 0.02; done" });
  await until(async () => (await sandbox.commands.list()).length > 0);
  await assert.rejects(sandbox.pause(), /box_busy/);
  await sandbox.files.write("done", "");
  await other;
});

test("a frozen box counts as running, and any call wakes it", async () => {
  const sandbox = await Sandbox.create();
  for (const use of [() => sandbox.commands.run("true"), () => sandbox.files.write("a", "b"), () => sandbox.files.list(".")]) {
    assert.equal((await rest("POST", boxOf(sandbox) + "/freeze")).state, "frozen");
    assert.equal(await sandbox.isRunning(), true);
    await use();
    assert.equal((await rest("GET", boxOf(sandbox))).state, "ready");
  }
});

test("list", async () => {
  const apiKey = await newToken("agent", "listers");
  const odd = { "a b&c": "d=e%20+é" };
  const ids = [];
  for (const metadata of [odd, { n: "1" }, { ...odd, n: "2" }, {}]) ids.push((await Sandbox.create({ apiKey, metadata })).sandboxId);
  await Sandbox.pause(ids[1], { apiKey });
  await Sandbox.kill(ids[3], { apiKey });
  const pages = async (options) => {
    const all = [];
    for (const paginator = Sandbox.list({ apiKey, ...options }); paginator.hasNext; ) {
      all.push((await paginator.nextItems()).map((sandbox) => ids.indexOf(sandbox.sandboxId)));
    }
    return all;
  };
  assert.deepEqual(await pages({ limit: 2 }), [[2, 1], [0]]);
  assert.deepEqual(await pages({ limit: 2, order: "asc" }), [[0, 1], [2]]);
  assert.deepEqual(await pages({ limit: 1, query: { metadata: odd } }), [[2], [0]]);
  assert.deepEqual(await pages({ query: { metadata: { ...odd, n: "2" } } }), [[2]]);
  assert.deepEqual(await pages({ query: { state: ["paused"] } }), [[1]]);
  assert.deepEqual(await pages({ query: { state: ["running", "paused"], template: "base", startedAfter: new Date(0) } }), [[2, 1, 0]]);
  assert.deepEqual(await pages({ query: { template: "other" } }), [[]]);
  assert.deepEqual(await pages({ query: { startedAfter: new Date(Date.now() + hour) } }), [[]]);

  await rest("POST", "/v1/boxes", { labels: { not: "ours" } }, 201);
  assert.deepEqual(await Sandbox.list({ query: { metadata: { not: "ours" } } }).nextItems(), []);
});
