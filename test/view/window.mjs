// Stands in for the extension host: it joins the webviews to the real sidecar.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import path from "node:path";
import { after } from "node:test";
import { buildSync } from "esbuild";
import { createMessageConnection, Emitter } from "vscode-jsonrpc/node";
import { artifacts, readJson, root, scratch, until, writeJson } from "../shim/fixtures.mjs";
import { openBrowser, openWebview, press, tab } from "./browser.mjs";

export const binary = path.join(artifacts, "view/roo-mcp-sidecar");
execFileSync("go", ["build", "-o", binary, "./cmd/roo-mcp-sidecar"], { cwd: root });

const folders = scratch();
const outfile = path.join(folders, "host.cjs");
const contents = 'export * from "./prompts/queue"; export * from "./views/relay";';
buildSync({ stdin: { contents, resolveDir: path.join(root, "extension/host") }, bundle: true, platform: "node", outfile });
const { PromptQueue, Relay } = createRequire(import.meta.url)(outfile);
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

/** Opens the Servers pane on a new home folder with these global and project servers. */
export async function openWindow(t, { servers = {}, project, home = newFolder(), trusted = true, settings, env } = {}) {
  const configPath = path.join(home, "state/mcp_settings.json");
  const workspace = path.join(home, "shop");
  mkdirSync(workspace, { recursive: true });
  writeJson(configPath, { mcpServers: servers });
  if (settings) writeJson(path.join(home, "state/settings.json"), { version: 1, data: settings });
  if (project) writeJson(path.join(workspace, ".roo/mcp.json"), { mcpServers: project });

  const child = spawn(binary, { env: { PATH: process.env.PATH, HOME: home, ...env }, stdio: ["pipe", "pipe", "inherit"] });
  const sidecar = createMessageConnection(child.stdout, child.stdin);
  t.after(async () => {
    const exited = once(child, "exit");
    await sidecar.sendRequest("shutdown", {});
    sidecar.dispose();
    child.stdin.end();
    await exited;
  });

  const context = await openBrowser(t);
  const views = await openViews(context, sidecar);
  const prompts = await openPrompts(context, sidecar);
  sidecar.listen();
  await sidecar.sendRequest("initialize", {
    stateDir: path.dirname(configPath),
    workspaceFolders: [workspace],
    workspaceTrusted: trusted,
    capabilities: { elicitation: true, secrets: true, approvals: true },
  });
  await views.side.load();

  const entries = (file = configPath) => readJson(file).mcpServers;
  return {
    ...views,
    prompts,
    sidecar,
    configPath,
    workspace,
    entries,
    projectEntries: () => entries(path.join(workspace, ".roo/mcp.json")),
    /** The values in the secret store. */
    secrets: () => Object.values(readJson(path.join(home, "state/secrets.json")).data.entries ?? {}).map(({ data }) => atob(data)),
    call: (server, tool, args = {}, more = {}) => sidecar.sendRequest("tools/call", { name: `mcp--${server}--${tool}`, arguments: args, ...more }),
  };
}

/** The extension's own relay joins the panes and the page to the sidecar. */
async function openViews(context, connection) {
  const notified = new Emitter();
  const statusChanged = new Emitter();
  connection.onNotification((method, params) => notified.fire({ method, params }));
  const sidecar = {
    status: { state: "running" },
    onDidChangeStatus: statusChanged.event,
    request: (...request) => connection.sendRequest(...request),
    on: (name, listener) => notified.event(({ method, params }) => method === name && listener(params)),
  };

  const editorActions = [];
  const recorder = (method) => (params) => void editorActions.push({ method, params });
  sidecar.on("openFile", recorder("openFile"));
  let pageLoaded;
  const actions = {
    ...Object.fromEntries(["openResource", "openPrompt", "openImage", "openFile", "runCommand"].map((name) => [name, recorder(name)])),
    async openPage(route) {
      await (pageLoaded ??= view.load());
      await view.post({ type: "navigate", route });
    },
    async closePage() {
      pageLoaded = undefined;
      await view.page.evaluate(() => {
        sessionStorage.clear();
        document.body.hidden = true;
      });
    },
  };
  const relay = new Relay(sidecar, actions);
  const connect = async (name) => {
    const webview = await openWebview(context, name, (request) => link.receive(request));
    const link = relay.connect(webview.post);
    return webview;
  };
  const [side, view] = await Promise.all([connect("servers"), connect("page")]);
  return {
    /** The Servers pane. */
    side,
    pane: side.page,
    /** The page in the editor area. */
    view,
    page: view.page,
    actions,
    /** Opens "agents" or "activity". */
    async openPane(name) {
      const webview = await connect(name);
      await webview.load();
      return webview;
    },
    async openServer(name, part) {
      await press(side.page, name);
      await view.page.getByRole("heading", { name, exact: true }).waitFor();
      if (part) await tab(view.page, part);
    },
    setStatus: (status) => statusChanged.fire((sidecar.status = status)),
    /** Waits for the next thing that only the editor could do, such as opening a file. */
    editorAction: () => until(() => editorActions.length).then(() => editorActions.shift()),
  };
}

async function openPrompts(context, sidecar) {
  const queue = new PromptQueue();
  const answers = [];
  let loaded;
  const show = () => {
    if (!queue.current) return;
    loaded ??= panel.load().catch(() => {}); // the test may end first
    panel.post({ type: "prompt", current: queue.current, waiting: queue.length - 1 });
  };
  const panel = await openWebview(context, "prompts", (message) => {
    if (message.type === "ready") return show();
    answers.push(message.answer);
    return queue.answer(message.id, message.answer);
  });
  queue.onDidChange(show);
  for (const [method, kind] of Object.entries({ askApproval: "approval", askConsent: "consent", askElicitation: "elicitation", askSecret: "secret" })) {
    sidecar.onRequest(method, (request, token) => queue.ask(kind, request, token));
  }
  return { ...panel, answers, waiting: () => queue.length };
}
