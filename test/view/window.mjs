// Stands in for the extension host: it joins the two pages to the real sidecar.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { after } from "node:test";
import { createMessageConnection } from "vscode-jsonrpc/node";
import { artifacts, readJson, root, scratch, until, writeJson } from "../shim/fixtures.mjs";
import { openPage } from "./browser.mjs";

export const binary = path.join(artifacts, "view/roo-mcp-sidecar");
execFileSync("go", ["build", "-o", binary, "./cmd/roo-mcp-sidecar"], { cwd: root });

const folders = scratch();
after(() => rmSync(folders, { recursive: true }));

export const newFolder = () => mkdtempSync(path.join(folders, "home-"));

/** Answers requests on loopback until the test ends, or until `stop`. */
export async function serve(t, answer) {
  const server = createServer(answer);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => server.close().closeAllConnections();
  t.after(stop);
  return { origin: `http://127.0.0.1:${server.address().port}`, stop };
}

/** Opens the settings view on a new home folder with these global and project servers. */
export async function openWindow(t, { servers = {}, project, home = newFolder(), trusted = true, settings } = {}) {
  const configPath = path.join(home, "state/mcp_settings.json");
  const workspace = path.join(home, "shop");
  mkdirSync(workspace, { recursive: true });
  writeJson(configPath, { mcpServers: servers });
  if (settings) writeJson(path.join(home, "state/settings.json"), { version: 1, data: settings });
  if (project) writeJson(path.join(workspace, ".roo/mcp.json"), { mcpServers: project });

  const child = spawn(binary, { env: { PATH: process.env.PATH, HOME: home }, stdio: ["pipe", "pipe", "inherit"] });
  const sidecar = createMessageConnection(child.stdout, child.stdin);
  t.after(async () => {
    const exited = once(child, "exit");
    await sidecar.sendRequest("shutdown", {});
    sidecar.dispose();
    child.stdin.end();
    await exited;
  });

  const editorActions = [];
  const recordAction = (method, params) => {
    editorActions.push({ method, params });
    return {};
  };
  const view = await openPage(t, "settings", async ({ id, method, params }) => {
    try {
      const result = method.includes("/") ? await sidecar.sendRequest(method, params) : recordAction(method, params);
      await view.post({ type: "reply", id, result });
    } catch (error) {
      await view.post({ type: "reply", id, error: error.message });
    }
  });
  sidecar.onNotification((method, params) => {
    if (method === "webview/post") view.post(params);
    else if (method === "servers/logged") view.post({ type: "logged", ...params });
    else if (method === "openFile") recordAction(method, params);
  });
  const prompts = await openPrompts(t, sidecar);
  sidecar.listen();
  await sidecar.sendRequest("initialize", {
    stateDir: path.dirname(configPath),
    workspaceFolders: [workspace],
    workspaceTrusted: trusted,
    capabilities: { elicitation: true, secrets: true, approvals: true },
  });
  await view.load();

  const entries = (file = configPath) => readJson(file).mcpServers;
  return {
    view,
    page: view.page,
    prompts,
    sidecar,
    configPath,
    workspace,
    entries,
    projectEntries: () => entries(path.join(workspace, ".roo/mcp.json")),
    /** The values in the secret store. */
    secrets: () => Object.values(readJson(path.join(home, "state/secrets.json")).data.entries ?? {}).map(({ data }) => atob(data)),
    /** Waits for the next thing that only the editor could do, such as opening a file. */
    editorAction: () => until(() => editorActions.length).then(() => editorActions.shift()),
    call: (server, tool, args = {}, more = {}) => sidecar.sendRequest("tools/call", { name: `mcp--${server}--${tool}`, arguments: args, ...more }),
  };
}

async function openPrompts(t, sidecar) {
  const queue = new Map();
  const answers = [];
  let lastId = 0;
  const show = () => {
    const [first] = queue.values();
    if (first) panel.post({ type: "prompt", current: first.current, waiting: queue.size - 1 });
  };
  const settle = (id, answer) => {
    queue.get(id)?.resolve(answer);
    queue.delete(id);
    show();
  };
  const panel = await openPage(t, "prompts", (message) => {
    if (message.type === "ready") return show();
    answers.push(message.answer);
    return settle(message.id, message.answer);
  });
  for (const [method, kind] of Object.entries({ askApproval: "approval", askConsent: "consent", askElicitation: "elicitation", askSecret: "secret" })) {
    sidecar.onRequest(method, (request, token) => {
      const id = ++lastId;
      token.onCancellationRequested(() => settle(id, {}));
      return new Promise((resolve) => {
        queue.set(id, { current: { id, kind, request }, resolve });
        show();
      });
    });
  }
  await panel.load();
  return { ...panel, answers, waiting: () => queue.size };
}
