// A server whose tools try what a sandbox should stop. Each answers with what it
// got, or with the code of the error.
const { execSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const net = require("node:net");
const { dirname } = require("node:path");
const { createInterface } = require("node:readline");
const { text } = require("node:stream/consumers");

function askProxy(method, path) {
  const { hostname, port } = new URL(process.env.HTTP_PROXY);
  return http.request({ hostname, port, method, path, agent: new http.Agent() }).end();
}

const tools = {
  read: ({ path }) => fs.readFileSync(path, "utf8"),
  write({ path }) {
    if (!fs.existsSync(dirname(path))) {
      fs.mkdirSync(dirname(path));
    }
    fs.writeFileSync(path, "written");
    return "written";
  },
  rename: ({ path }) => fs.renameSync(path, `${path}-moved`) ?? "renamed",
  variable: ({ name }) => process.env[name],
  shell: ({ command }) => execSync(command, { encoding: "utf8", stdio: "pipe" }),
  async connect(address) {
    const socket = net.connect(address);
    await once(socket, "connect");
    socket.destroy();
    return "connected";
  },
  async listen() {
    const path = `${process.env.TMPDIR}/own`;
    await once(net.createServer().listen(path).unref(), "listening");
    return tools.connect({ path });
  },
  fetch: async ({ url }) => `${await (await fetch(url)).text()}, ${await text((await once(http.get(url), "response"))[0])}`,
  get: async ({ url }) => text((await once(askProxy("GET", url), "response"))[0]),
  async tunnel({ address }) {
    const [response, socket] = await once(askProxy("CONNECT", address), "connect");
    return response.statusCode === 200 ? text(socket.end("GET / HTTP/1.0\r\n\r\n")) : String(response.statusCode);
  },
  async tunnelError({ address }) {
    const [, socket, head] = await once(askProxy("CONNECT", address), "connect");
    return `${head}${await text(socket.end())}`;
  },
  daemon: () => String(spawn("sleep", ["600"], { detached: true, stdio: "ignore" }).unref() ?? "started"),
};

const methods = {
  initialize: () => ({ protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "prober", version: "1" } }),
  "tools/list": () => ({ tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })) }),
  async "tools/call"({ name, arguments: args }) {
    const answer = await (async () => tools[name](args))().catch((error) => error.code ?? error.message);
    return { content: [{ type: "text", text: answer }] };
  },
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) {
    const outcome = method in methods ? { result: await methods[method](params) } : { error: { code: -32601, message: method } };
    console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
  }
});
