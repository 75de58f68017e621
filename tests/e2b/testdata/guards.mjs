// The gateway allows only echo and cat, and has the policy in picky.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Sandbox } from "e2b";
import { boxOf, rest } from "./gateway.mjs";

const sandbox = await Sandbox.create();
const { commands, files, pty } = sandbox;

test("policies judge the agent's command, and not the SDK's shell", async () => {
  assert.equal((await commands.run("echo fine | cat")).stdout, "fine\n");
  await assert.rejects(commands.run("echo > ran; uname -a"), /403 policy_denied/);
  assert.equal(await files.exists("ran"), false);
  await assert.rejects(commands.run("$(echo una)me"), { name: "CommandExitError", message: /policy_denied: .*uname/ });
});

test("policies know a path however it is spelled", async () => {
  for (const path of ["private", "~/private", "/home/user/private", "/home//user/a/../private", "../home/user/private"]) {
    await assert.rejects(files.write(path, "x"), /that is private.*403 policy_denied/);
    await assert.rejects(files.read(path), /that is private.*403 policy_denied/);
  }
});

test("policies judge the ports in metadata", () => assert.rejects(Sandbox.create({ metadata: { "boxgate.ports": "5432" } }), /403 policy_denied/));

test("a takeover stops every change, and no reading", async () => {
  await files.write("a", "old");
  const { pid } = await commands.run("cat", { background: true, stdin: true });
  await rest("POST", boxOf(sandbox) + "/takeover");
  for (const change of [
    () => commands.run("echo"), () => commands.sendStdin(pid, "x"), () => commands.closeStdin(pid), () => commands.kill(pid),
    () => pty.create({ cols: 80, rows: 24 }), () => pty.resize(pid, { cols: 80, rows: 24 }),
    () => files.write("a", "new"), () => files.write("a", "x".repeat(4 << 20)), () => files.makeDir("b"), () => files.rename("a", "b"), () => files.remove("a"),
    () => sandbox.pause(), () => sandbox.setTimeout(1000), () => sandbox.connect({ timeoutMs: 3_600_000 }), () => sandbox.kill(),
  ]) await assert.rejects(change, /has taken over .*423 box_taken_over.*Wait until/);
  assert.equal(await (await Sandbox.connect(sandbox.sandboxId)).files.read("a"), "old");

  await rest("DELETE", boxOf(sandbox) + "/takeover");
  assert.equal(await commands.kill(pid), true);
});
