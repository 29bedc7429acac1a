// Each server does a job three times: directly with the official SDK, and through the gateway, plain and sandboxed.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import { connect as connectSocket } from "node:net";
import { join } from "node:path";
import { after, test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { databasePort, env, home, servers, sidecar, site, workspace } from "./catalog.mjs";

const timeout = 600_000; // it only ends a run that hangs

// The site is its own proxy, which gives it a name without DNS.
const web = createServer((_request, response) => response.setHeader("Content-Type", "text/html").end("<title>A page on loopback</title><h1>Hello</h1>"));
web.on("connect", (_request, socket) => {
  const far = connectSocket(web.address().port, "127.0.0.1").on("error", () => socket.destroy());
  socket.on("error", () => far.destroy()).write("HTTP/1.1 200 OK\r\n\r\n");
  socket.pipe(far).pipe(socket);
});
await once(web.listen(0, "127.0.0.1"), "listening");
after(() => web.close().closeAllConnections());
const offline = { ...env, http_proxy: `http://127.0.0.1:${web.address().port}`, UV_OFFLINE: "1", npm_config_offline: "true" };

// PostgreSQL refuses to run as root.
const postgres = (...command) => execFileSync("unshare", ["--map-user=1000", ...command], { stdio: ["ignore", "ignore", "inherit"] });
const database = join(home, "database");
rmSync(database, { recursive: true, force: true });
postgres("initdb", "--no-sync", "--auth=trust", "--username=shop", database);
postgres("pg_ctl", "start", "-D", database, "-l", join(database, "log"), "-o", `-p ${databasePort} -k ${database}`);
after(() => postgres("pg_ctl", "stop", "-D", database));
postgres("psql", "-h", database, "-p", String(databasePort), "-U", "shop", "postgres", "-c", "CREATE TABLE items AS SELECT 'teapot' AS name");

/** Makes the calls, and returns the last one's result. */
async function run({ command, args }, prefix, calls) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command, args, cwd: workspace, env: offline, stderr: "ignore" }), { timeout });
  try {
    let result;
    for (const [name, args] of calls) result = await client.callTool({ name: prefix + name, arguments: args }, undefined, { timeout });
    const { content, structuredContent, isError = false } = result;
    return { content, structuredContent, isError };
  } finally {
    await client.close();
  }
}

const throughGateway = (mode, name, calls) => run(sidecar(mode, "gateway", "--approval", "client", "--servers", name), `${name}__`, calls);
const textOf = ({ content }) => content.map(({ text }) => text).join("\n");

for (const [name, server] of Object.entries(servers)) {
  test(`${name} gives the same result directly, plain and sandboxed`, { timeout }, async () => {
    const direct = await run(server, "", server.calls);
    assert.match(textOf(direct), server.expect);
    assert.equal(direct.isError, false, textOf(direct));
    for (const mode of ["plain", "sandboxed"]) assert.deepEqual({ mode, ...(await throughGateway(mode, name, server.calls)) }, { mode, ...direct });
  });
}

const refusals = {
  "a browser is limited to its hosts": ["playwright", "browser_navigate", { url: "https://other.test" }, /sandbox refused a connection/],
  "fetch is limited to its host": ["fetch", "fetch", { url: site.replace("site", "other") }, /refused a connection to "other.test"/],
  "a database is read-only": ["sqlite", "write_query", { query: "DELETE FROM items" }, /readonly database/],
  "files are limited to the project": ["files", "read_text_file", { path: join(home, "private.txt") }, /ENOENT.*sandbox\.read/s],
};
for (const [title, [name, tool, args, expected]] of Object.entries(refusals)) {
  test(title, { timeout }, async () => assert.match(textOf(await throughGateway("sandboxed", name, [[tool, args]])), expected));
}
