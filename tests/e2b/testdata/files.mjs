import assert from "node:assert/strict";
import { test } from "node:test";
import { FileNotFoundError, Sandbox } from "e2b";
import { until } from "./gateway.mjs";

const { files, commands } = await Sandbox.create();

test("write and read, in each format", async () => {
  assert.deepEqual(await files.write("deep/é.txt", "héllo"), { name: "é.txt", type: "file", path: "/home/user/deep/é.txt", metadata: undefined });
  for (const path of ["deep/é.txt", "~/deep/é.txt", "/home/user/deep/é.txt", "/work/deep/é.txt"]) assert.equal(await files.read(path), "héllo");

  const bytes = new Uint8Array([0, 255, 13, 10]);
  for (const [data, options] of [[bytes.buffer], [bytes.buffer, { gzip: true }], [new Blob([bytes]), { useOctetStream: true }], [new Blob([bytes]).stream()]]) {
    await files.remove("/tmp/b");
    await files.write("/tmp/b", data, options);
    assert.deepEqual(await files.read("/tmp/b", { format: "bytes", gzip: true }), bytes);
  }
  for (const format of ["blob", "stream"]) {
    assert.deepEqual(new Uint8Array(await new Response(await files.read("/tmp/b", { format })).arrayBuffer()), bytes);
  }
  await files.write("empty", "");
  assert.equal(await files.read("empty"), "");
  await assert.rejects(files.read("missing"), FileNotFoundError);
  await assert.rejects(files.read("deep"), { name: "InvalidArgumentError" });
  await assert.rejects(files.write("other/", "x"), /names a directory/);
});

test("several files", async () => {
  const paths = ["/work/many/a", '/home/user/many/sub/b "c"; \\é'];
  assert.deepEqual((await files.write(paths.map((path) => ({ path, data: path })))).map(({ path }) => path), paths);
  for (const path of paths) assert.equal(await files.read(path), path);
  await assert.rejects(files.write([{ path: "many/c", data: "" }, { path: "/usr/d", data: "" }]), /after 1 of the files were written: .*\/usr\/d/);
});

test("directories and entries", async () => {
  assert.deepEqual([await files.makeDir("tree/sub"), await files.makeDir("tree/sub")], [true, false]);
  await commands.run("cd tree; printf abc > sub/f; chmod 640 sub/f; touch -d @1000000000 sub/f; ln -s sub link");
  await assert.rejects(files.makeDir("tree/sub/f"), /not a directory/);
  assert.deepEqual(await files.getInfo("tree/sub/f"), {
    name: "f", type: "file", path: "/home/user/tree/sub/f", size: 3, mode: 0o640, permissions: "-rw-r-----",
    owner: "user", group: "user", modifiedTime: new Date(1e12), symlinkTarget: undefined, metadata: undefined,
  });
  const list = async (depth) => (await files.list("/work/tree", { depth })).map((entry) => [entry.path, entry.type, entry.symlinkTarget]);
  assert.deepEqual(await list(), [["/work/tree/link", "symlink", "sub"], ["/work/tree/sub", "dir", undefined]]);
  assert.equal((await list(2)).length, 3);

  await files.write("tree/g", "old");
  assert.equal((await files.rename("tree/sub/f", "tree/g")).path, "/home/user/tree/g");
  assert.deepEqual([await files.exists("tree/sub/f"), await files.exists("/home/user"), await files.read("tree/g")], [false, true, "abc"]);
  await files.remove("tree");
  for (const gone of [() => files.getInfo("tree"), () => files.list("tree"), () => files.rename("tree", "x"), () => files.watchDir("tree", () => {})]) {
    await assert.rejects(gone, FileNotFoundError);
  }
});

test("a list is whole, or an error", async () => {
  await commands.run("mkdir /dev/shm/crowd; cd /dev/shm/crowd; touch {0..10000}");
  await assert.rejects(files.list("/dev/shm/crowd"), /has more entries than/);
});

test("watchDir", async () => {
  await files.makeDir("watched/sub");
  const events = [];
  const watch = await files.watchDir("watched", (event) => events.push(event), { recursive: true, includeEntry: true });
  const seen = (type) => events.find((event) => event.type === type && event.name === "sub/a");
  await files.write("watched/sub/a", "abc");
  await until(() => seen("write"));
  assert.equal(seen("write").entry.size, 3);
  await files.remove("watched/sub/a");
  await until(() => seen("remove"));
  await watch.stop();
});

test("the cap", async () => {
  const cap = 6 << 20;
  const tooLarge = /413 transfer_too_large/;
  for (const [letter, options] of [["a", {}], ["b", { useOctetStream: true }], ["c", { gzip: true }]]) {
    await files.write("big", letter.repeat(cap), options);
    await assert.rejects(files.write("big", "x".repeat(cap + 1), options), tooLarge);
    assert.ok((await files.read("big")) === letter.repeat(cap));
  }
  await assert.rejects(files.write("big", "x".repeat(3 * cap)), tooLarge);
  await assert.rejects(files.write([{ path: "one", data: "x" }, { path: "big", data: "x".repeat(cap) }]), tooLarge);
  assert.equal((await commands.run("head -c 1 big; echo >> big")).stdout, "c");
  await assert.rejects(files.read("big"), tooLarge);
});
