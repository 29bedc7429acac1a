// The stdio server of every benchmark. It uses no SDK, so that its own cost
// hides as little as possible of the client's.
//
//   node server.mjs [--delay MS] [--tools FILE]

import { readFileSync } from "node:fs";
import process from "node:process";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { parseArgs } from "node:util";

const { values: options } = parseArgs({ options: { delay: { type: "string", default: "0" }, tools: { type: "string" } } });

const object = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
const ownTools = [
  { name: "echo", description: "Returns its message.", inputSchema: object({ message: { type: "string" } }) },
  { name: "text", description: "Returns that many bytes of text.", inputSchema: object({ bytes: { type: "integer" } }) },
];

// Like source code or a log, it has something to escape on every line.
const line = 'const message = "one line of an ordinary text result, with a quoted part"; // ok\n';
const encodedTexts = new Map();

function encodedText(bytes) {
  if (!encodedTexts.has(bytes)) {
    encodedTexts.set(bytes, JSON.stringify(line.repeat(Math.ceil(bytes / line.length)).slice(0, bytes)));
  }
  return encodedTexts.get(bytes);
}

const results = {
  initialize: ({ protocolVersion }) =>
    JSON.stringify({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "bench", version: "1" } }),
  "tools/list": () => JSON.stringify({ tools: options.tools ? JSON.parse(readFileSync(options.tools, "utf8")).tools : ownTools }),
  "tools/call": ({ name, arguments: args }) =>
    name === "replay"
      ? readFileSync(args.file, "utf8")
      : `{"content":[{"type":"text","text":${name === "text" ? encodedText(args.bytes) : JSON.stringify(args.message)}}]}`,
};

await setTimeout(Number(options.delay));
createInterface({ input: process.stdin }).on("line", (text) => {
  const { id, method, params } = JSON.parse(text);
  if (id !== undefined && params?.name !== "hang") {
    const outcome = results[method] ? `"result":${results[method](params)}` : `"error":{"code":-32601,"message":"Method not found"}`;
    process.stdout.write(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},${outcome}}\n`);
  }
});
