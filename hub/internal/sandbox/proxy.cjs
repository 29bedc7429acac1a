// Sends fetch, http and https through the sandbox's proxy, in a Node too old to do that by itself.
"use strict";
const proxy = process.env.HTTP_PROXY;
if (proxy && !process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) {
  const http = require("node:http");
  const https = require("node:https");
  const net = require("node:net");
  const tls = require("node:tls");
  const via = new URL(proxy);

  const tunnel = (host, port, secure, done) => {
    const address = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
    const createConnection = () => net.connect(via.port, via.hostname);
    const request = http.request({ createConnection, method: "CONNECT", path: address });
    request.on("error", done).on("connect", ({ statusCode }, socket) => {
      if (statusCode !== 200) {
        socket.destroy();
        return done(new Error(`The sandbox's proxy answered ${statusCode} for ${address}`));
      }
      if (!secure) return done(null, socket);
      const encrypted = tls.connect({ servername: net.isIP(host) ? undefined : host, ...secure, host, path: null, socket });
      encrypted.once("error", done).once("secureConnect", () => done(null, encrypted.off("error", done)));
    });
    request.end();
  };

  for (const { Agent } of [http, https]) {
    const direct = Agent.prototype.createConnection;
    Agent.prototype.createConnection = function (options, done) {
      const isForProxy = options.host === via.hostname && String(options.port) === via.port;
      if (isForProxy || options.socketPath || !done) return direct.call(this, options, done);
      tunnel(options.host, options.port, Agent === https.Agent && options, done);
    };
  }

  // Node keeps its dispatcher's class to itself, and makes the first instance when Response is first used.
  const dispatcher = Symbol.for("undici.globalDispatcher.1");
  const Dispatcher = globalThis.Response && globalThis[dispatcher]?.constructor;
  if (Dispatcher) {
    const connect = ({ hostname, port, protocol }, done) => {
      const secure = protocol === "https:";
      tunnel(hostname.replace(/^\[|\]$/g, ""), port || (secure ? 443 : 80), secure && {}, done);
    };
    globalThis[dispatcher] = new Dispatcher({ connect });
  }
}
