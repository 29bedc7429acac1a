// The official example apps, drawn in Chromium: directly, and through both gateways.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { hostname } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { getToolUiResourceUri, isToolVisibilityAppOnly, isToolVisibilityModelOnly, RESOURCE_MIME_TYPE } from "@modelcontextprotocol/ext-apps/app-bridge";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { createMessageConnection } from "vscode-jsonrpc/node";
import { newWorld, realServer } from "../clients/world.mjs";
import { findProgram } from "../e2e/codeserver.mjs";

const servers = { clock: realServer("server-basic-vanillajs", "--stdio"), monitor: realServer("server-system-monitor", "--stdio") };
const world = newWorld(servers);
const bundle = await build({ entryPoints: [join(import.meta.dirname, "page.mjs")], bundle: true, write: false });
const browser = await chromium.launch({
  executablePath: findProgram("chromium", "install Chromium."),
  args: ["--disable-gpu", "--disable-background-networking", "--disable-component-update"],
});
after(async () => {
  await browser.close();
  world.remove();
});

const ways = {
  directly: (t, server) => new StdioClientTransport(servers[server]),
  "through the gateway": () => new StdioClientTransport({ command: world.command, args: [...world.args, "--approval", "client"] }),
  async "through agent mode"(t) {
    const sidecar = spawn(world.command, ["serve", ...world.args.slice(1)], { stdio: ["pipe", "pipe", "inherit"] });
    t.after(() => once(sidecar.stdin.end() && sidecar, "close"));
    const host = createMessageConnection(sidecar.stdout, sidecar.stdin);
    host.listen();
    await host.sendRequest("initialize", {});
    const { url, headers } = await host.sendRequest("gateway/open", {});
    return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
  },
};

/** Calls a tool as a model would, and draws its app. The host keeps to each tool's visibility, as the specification asks. */
async function draw(t, way, server, name) {
  const client = new Client({ name: "host", version: "1" }, { capabilities: { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: [RESOURCE_MIME_TYPE] } } } });
  const page = await browser.newPage({ viewport: { width: 630, height: 670 } });
  t.after(() => page.close().then(() => client.close()));
  await client.connect(await ways[way](t, server));
  const { tools } = await client.listTools();
  const forModel = tools.filter((tool) => !isToolVisibilityAppOnly(tool));
  assert.ok(!forModel.some((tool) => tool.name.includes("poll-system-stats")));
  const tool = forModel.find((tool) => tool.name.endsWith(name));
  const [{ text: html, mimeType }] = (await client.readResource({ uri: getToolUiResourceUri(tool) })).contents;
  assert.equal(mimeType, RESOURCE_MIME_TYPE);
  const result = await client.callTool({ name: tool.name, arguments: {} });

  await page.exposeFunction("callForApp", (params) => {
    assert.ok(tools.some((tool) => tool.name === params.name && !isToolVisibilityModelOnly(tool)), `${params.name} is not for apps`);
    return client.callTool(params);
  });
  await page.addScriptTag({ content: bundle.outputFiles[0].text });
  await page.evaluate((app) => window.drawApp(app), { html, result });
  const screenshot = () => page.screenshot({ path: join(import.meta.dirname, "../artifacts", `app ${server} ${way}.png`.replaceAll(" ", "-")) });
  return { app: page.frameLocator("iframe"), result, screenshot };
}

for (const way of Object.keys(ways)) {
  test(`the clock shows its result and asks for a newer one, ${way}`, async (t) => {
    const { app, result, screenshot } = await draw(t, way, "clock", "get-time");
    const { time } = result.structuredContent;
    await app.getByText(time).waitFor();
    await app.getByRole("button", { name: "Get Server Time" }).click();
    await app.locator("#server-time", { hasText: /^\d{4}-/, hasNotText: time }).waitFor();
    await screenshot();
  });

  test(`the monitor polls a tool that is only for it, ${way}`, async (t) => {
    const { app, screenshot } = await draw(t, way, "monitor", "get-system-info");
    await app.locator("#info-hostname", { hasText: hostname() }).waitFor();
    await app.locator("#memory-percent", { hasText: /\d%/ }).waitFor();
    await screenshot();
  });
}
