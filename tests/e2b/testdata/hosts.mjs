import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { Sandbox } from "e2b";
import { boxOf, origin, rest } from "./gateway.mjs";

// visit returns a host's status and body. The name is in no DNS, and fetch cannot set Host.
async function visit(host, headers) {
  const [response] = await once(http.get(origin, { headers: { host, ...headers } }), "response");
  return `${response.statusCode} ${await text(response)}`;
}

async function serving(ports, metadata) {
  const sandbox = await Sandbox.create({ metadata });
  for (const port of ports) {
    await (await sandbox.commands.run(`app serve 127.0.0.1:${port}`, { background: true, timeoutMs: 0 })).disconnect();
    assert.ok((await rest("GET", `${boxOf(sandbox)}/preview/ports/${port}?waitSec=60`)).listening);
  }
  return sandbox;
}

test("only the creator's ports, the operator's and web services answer", async () => {
  const sandbox = await serving([3000, 5173, 4000], { "boxgate.ports": "3000, 5173" });
  assert.ok(sandbox.getHost(65535).split(".")[0].length <= 63);
  for (const port of [3000, 5173]) assert.match(await visit(sandbox.getHost(port)), new RegExp(`^200 ${sandbox.sandboxId.split("-")[0]} `));
  const closed = /^403 .*port 4000 .*boxgate\.ports.*\/services.*e2b_ports/;
  assert.match(await visit(sandbox.getHost(4000)), closed);
  await rest("POST", boxOf(sandbox) + "/services", { name: "db", port: 4000 });
  assert.match(await visit(sandbox.getHost(4000)), closed);

  await rest("POST", boxOf(sandbox) + "/services", { port: 4000, access: "private" });
  assert.match(await visit(sandbox.getHost(4000)), /^401 /);
  assert.match(await visit(sandbox.getHost(4000), { authorization: `Bearer ${process.env.E2B_API_KEY}` }), /^200 /);

  const unknown = await visit(`3000-nothing.${sandbox.sandboxDomain}`);
  assert.match(unknown, /^404 /);
  for (const port of [3000, 9]) assert.equal(await visit(sandbox.getHost(port).replace(/-e2b-./, "-e2b-0")), unknown);

  await sandbox.pause();
  assert.match(await visit(sandbox.getHost(3000)), /^200 /);
});

test("a host ends for good with its service's URL", async () => {
  const sandbox = await serving([3000, 3001, 5173], { "boxgate.ports": "3000,3001" });
  const { url } = await rest("POST", boxOf(sandbox) + "/services/web-3000/rotate");
  await rest("DELETE", boxOf(sandbox) + "/services/web-3001");
  await rest("POST", boxOf(sandbox) + "/services", { port: 3001 });
  for (const port of [3000, 3001]) assert.match(await visit(sandbox.getHost(port)), /^403 .*has ended/);
  for (const host of [new URL(url).host, sandbox.getHost(5173)]) assert.match(await visit(host), /^200 /);
});

test("with expose: declared, nothing more is opened", async () => {
  const sandbox = await serving([3000], { "boxgate.ports": "3000", "boxgate.expose": "declared" });
  assert.match(await visit(sandbox.getHost(3000)), /^200 /);
  assert.equal((await rest("POST", boxOf(sandbox) + "/services", { port: 5173 }, 409)).code, "cannot_expose_port");
  assert.match(await visit(sandbox.getHost(5173)), /^403 /);
});

test("bad ports", async () => {
  const tooMany = Array.from({ length: 40 }, (_, i) => 8000 + i).join();
  for (const [ports, message] of [["all", /"all" is not a port/], ["70000", /70000 is not a port/], [tooMany, /can have 32/]]) {
    await assert.rejects(Sandbox.create({ metadata: { "boxgate.ports": ports } }), message);
  }
  await assert.rejects(Sandbox.create({ metadata: { "boxgate.expose": "odd" } }), /expose/);
});
