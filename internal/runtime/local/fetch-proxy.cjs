// Sends fetch through the box's proxy in a Node that lacks NODE_USE_ENV_PROXY: before 22.21 and 24.
"use strict";

/** @typedef {{hostname: string, port: string, protocol: string}} Origin */
/** @typedef {(error: Error | null, socket?: import("node:net").Socket) => void} Connected */

/** @param {string} host */
function isDirect(host) {
  return (process.env.no_proxy ?? "").split(",").some((name) => name === host || (name[0] === "." && host.endsWith(name)));
}

/**
 * @param {Origin} origin
 * @param {Connected} connected
 */
function connect({ hostname, port, protocol }, connected) {
  const net = require("node:net");
  const secure = protocol === "https:";
  const host = hostname.replace(/^\[|\]$/g, "");
  const number = Number(port || (secure ? 443 : 80));

  /** @param {import("node:net").Socket} socket */
  const ready = (socket) => {
    if (!secure) return connected(null, socket);
    const servername = net.isIP(host) ? undefined : host;
    const tls = require("node:tls").connect({ socket, host, servername, ALPNProtocols: ["http/1.1"] });
    tls.once("error", connected).once("secureConnect", () => connected(null, tls.off("error", connected)));
  };

  const proxy = secure ? process.env.https_proxy : process.env.http_proxy;
  if (!proxy || isDirect(host)) {
    const socket = net.connect({ host, port: number, noDelay: true });
    socket.once("error", connected).once("connect", () => ready(socket.off("error", connected)));
    return;
  }
  const path = `${net.isIPv6(host) ? `[${host}]` : host}:${number}`;
  require("node:http")
    .request(proxy, { method: "CONNECT", path, headers: { host: path }, agent: false })
    .once("error", connected)
    .once("connect", (response, socket, body) => {
      if (response.statusCode === 200) return ready(socket);
      socket.destroy();
      connected(new Error(`the proxy answered ${response.statusCode}: ${body}`.trim()));
    })
    .end();
}

const original = globalThis.fetch;
if (original && !process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) {
  const shared = Symbol.for("undici.globalDispatcher.1");
  let installed = false;

  // Not before the first call: loading Node's HTTP client would slow every start.
  globalThis.fetch = function fetch(resource, options) {
    if (!installed) {
      installed = true;
      new Headers(); // makes the default dispatcher, whose class is not exported
      const Agent = Reflect.get(globalThis, shared)?.constructor;
      if (Agent?.name === "Agent") Reflect.set(globalThis, shared, new Agent({ connect }));
    }
    return original(resource, options);
  };
}
