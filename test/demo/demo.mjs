// A small host: it starts the sidecar on an example workspace, shows what a model
// would be offered, and makes calls as an agent loop would. Run it with `make demo`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline/promises";
import { createMessageConnection } from "vscode-jsonrpc/node";

const binary = join(import.meta.dirname, "../../bin/roo-mcp-sidecar");
const workspace = join(import.meta.dirname, "workspace");
const stateDir = mkdtempSync(join(tmpdir(), "roo-mcp-demo-"));

async function confirm(question) {
  if (!process.stdin.isTTY) {
    console.log(`${question} Yes: there is no terminal to ask on, so the demo approves.`);
    return { approved: true };
  }
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const answer = await terminal.question(`${question} [Y/n] `).catch(() => "no");
  terminal.close();
  return { approved: /^(y|yes|)$/i.test(answer.trim()) };
}

// A project's servers start only with consent.
function askConsent({ projectPath, servers }) {
  console.log(`\nThe project ${projectPath} wants to run:`);
  for (const { name, target, details } of servers) {
    console.log([`  ${name}: ${target}`, ...details].join("\n    "));
  }
  return confirm("Let these servers run?");
}

function askApproval({ serverName, toolName, formattedArguments, reason }) {
  console.log(`${reason} Server ${serverName}, tool ${toolName}, arguments ${formattedArguments}`);
  return confirm("Allow this call?");
}

async function showTools(sidecar) {
  const { mcpServers } = await sidecar.sendRequest("servers/list", { waitMs: 60_000 });
  for (const { name, status, state, error } of mcpServers) {
    if (status !== "connected") throw new Error(`server ${name} is ${state}: ${error}`);
  }
  const { tools, toolCount, serverCount, estimatedTokens } = await sidecar.sendRequest("tools/definitions", {});
  console.log(`\nThe model is offered ${toolCount} tools of ${serverCount} servers, and the built-in ones (about ${estimatedTokens} tokens):`);
  for (const { function: tool } of tools) {
    console.log(`  ${tool.name}(${Object.keys(tool.parameters.properties ?? {}).join(", ")})`);
  }
  console.log(`\nThe first definition in full:\n${JSON.stringify(tools[0], null, 2)}`);
}

async function call(sidecar, name, args) {
  console.log(`\nThe model calls ${name}.`);
  const { status, text } = await sidecar.sendRequest("tools/call", { name, arguments: args });
  console.log(`It gets back (${status}): ${text.trim()}`);
  if (status !== "completed" && status !== "denied") throw new Error(`${name} ended as ${status}`);
}

async function demo(sidecar) {
  const consent = new Promise((resolve) => {
    sidecar.onRequest("askConsent", (question) => {
      const answer = askConsent(question);
      resolve(answer);
      return answer;
    });
  });
  // Every change is pushed, so this also ends if the servers fail to start.
  const starting = new Promise((resolve) => {
    sidecar.onNotification("webview/post", ({ mcpServers }) => {
      if (mcpServers?.some(({ state }) => state !== "needs-consent")) resolve();
    });
  });
  sidecar.onRequest("askApproval", askApproval);
  sidecar.listen();

  const { name, version } = await sidecar.sendRequest("initialize", { stateDir, workspaceFolders: [workspace] });
  console.log(`Started ${name} ${version}.`);
  if (!(await consent).approved) {
    console.log("Without consent nothing runs.");
    return;
  }
  await starting;
  await showTools(sidecar);
  await call(sidecar, "mcp--everything--get-sum", { a: 2, b: 3 }); // in alwaysAllow, so nobody is asked
  await call(sidecar, "mcp--files--read_text_file", { path: join(workspace, "hello.txt") });
}

const child = spawn(binary, ["serve"], { stdio: ["pipe", "pipe", "inherit"] });
const exited = once(child, "close");
try {
  await Promise.race([
    demo(createMessageConnection(child.stdout, child.stdin)),
    exited.then(() => Promise.reject(new Error("the sidecar exited"))),
  ]);
} catch (error) {
  console.error(`The demo failed: ${error.message}`);
  process.exitCode = 1;
} finally {
  child.stdin.end(); // which stops the sidecar and its servers
  await exited.catch(() => {});
  rmSync(stateDir, { recursive: true, force: true });
}
