import assert from "node:assert/strict";
import { test } from "node:test";
import { NotFoundError, Sandbox, TimeoutError } from "e2b";
import { until } from "./gateway.mjs";

const sandbox = await Sandbox.create({ envs: { A: "box", B: "box" } });
const { commands, pty } = sandbox;
const output = async (cmd, options) => (await commands.run(cmd, options)).stdout;
const isListed = async (pid) => (await commands.list()).some((process) => process.pid === pid);

test("output, and exit codes", async () => {
  let seen = "";
  const result = await commands.run("echo é; echo bad >&2", { onStdout: (text) => (seen += text) });
  assert.deepEqual([result.exitCode, result.stdout, result.stderr, result.error, seen], [0, "é\n", "bad\n", undefined, "é\n"]);
  await assert.rejects(commands.run("echo out; exit 3"), { name: "CommandExitError", message: "exit status 3", exitCode: 3, stdout: "out\n" });
  assert.equal(await output("yes é | head -n 300000"), "é\n".repeat(300000));
});

test("envs, cwd and the user's home", async () => {
  assert.equal(await output("echo $A $B", { envs: { B: "own" }, user: "user" }), "box own\n");
  await sandbox.files.write("/home/user/sub/a", "x");
  assert.equal(await output("cat sub/a ~/sub/a /home/user/sub/a /work/sub/a"), "xxxx");
  for (const cwd of ["sub", "~/sub", "/home/user/sub"]) assert.equal(await output("pwd", { cwd }), "/work/sub\n");
  await assert.rejects(commands.run("true", { cwd: "nowhere" }), { name: "InvalidArgumentError", message: /not a directory/ });
  await sandbox.files.write("~/.profile", "export FROM=profile");
  assert.equal(await output("echo $FROM"), "profile\n");
});

test("guard.wasm knows the user's home", async () => {
  for (const home of ["/home/user/*", "/home/user/", "~"]) await assert.rejects(commands.run(`rm -rf ${home}`), /would wipe/);
  await commands.run("rm -rf /home/user/sub");
});

test("stdin", async () => {
  const reader = await commands.run("od -An -tx1", { background: true, stdin: true });
  await commands.sendStdin(reader.pid, "a");
  await commands.sendStdin(reader.pid, new Uint8Array([0, 255]));
  await commands.closeStdin(reader.pid);
  assert.equal((await reader.wait()).stdout, " 61 00 ff\n");
  assert.equal(await output("cat"), "");
});

test("background, list, connect and kill", async () => {
  const cmd = "echo early; sleep 600";
  const first = await commands.run(cmd, { background: true, timeoutMs: 0 });
  await until(() => first.stdout);
  await first.disconnect();
  const listed = (await commands.list()).find(({ pid }) => pid === first.pid);
  assert.deepEqual(listed, { pid: first.pid, cmd: "/bin/bash", args: ["-l", "-c", cmd], envs: {}, cwd: "/home/user" });
  await assert.rejects(commands.sendStdin(first.pid, "x"), /stdin: true/);

  const second = await commands.connect(first.pid);
  assert.deepEqual([await second.kill(), await second.kill(), await commands.kill(999999)], [true, false, false]);
  await assert.rejects(second.wait(), { exitCode: 137, stdout: "early\n", message: /SIGKILL/ });
  assert.equal(await isListed(first.pid), false);
  await assert.rejects(commands.connect(999999), NotFoundError);
});

test("a timeout ends the command, and that of connect does not", async () => {
  await assert.rejects(commands.run("sleep 601", { timeoutMs: 300 }), TimeoutError);
  await until(async () => !(await commands.list()).some(({ args }) => args.includes("sleep 601")));

  const server = await commands.run("sleep 600", { background: true, timeoutMs: 0 });
  await assert.rejects(async () => (await commands.connect(server.pid, { timeoutMs: 100 })).wait(), TimeoutError);
  assert.equal(await server.kill(), true);
});

test("a terminal", async () => {
  let screen = "";
  const onData = (data) => (screen += new TextDecoder().decode(data));
  const terminal = await pty.create({ cols: 91, rows: 21, onData, envs: { C: "own" }, cwd: "/tmp" });
  const type = (text) => pty.sendInput(terminal.pid, new TextEncoder().encode(text + "\n"));
  await type("echo $(stty size) $C $PWD");
  await until(() => screen.includes("21 91 own /tmp"));
  await terminal.disconnect();

  screen = "";
  const again = await pty.connect(terminal.pid, { onData });
  await pty.resize(terminal.pid, { cols: 100, rows: 30 });
  await type("stty size; exit 0");
  assert.equal((await again.wait()).exitCode, 0);
  assert.match(screen, /21 91 own.*30 100/s);

  const other = await pty.create({ cols: 80, rows: 24, onData });
  assert.equal(await pty.kill(other.pid), true);
  await assert.rejects(other.wait(), { exitCode: 137 });
});
