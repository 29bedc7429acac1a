// How long the Servers pane takes over an update of 50 servers with 2,000 tools.
// Run with: make bundle && node --test test/view/update.bench.mjs

import { test } from "node:test";
import { fake } from "../shim/fixtures.mjs";
import { see } from "./browser.mjs";
import { openWindow } from "./window.mjs";

const properties = Object.fromEntries(["path", "query", "limit"].map((name) => [name, { type: "string", description: `The ${name} to use.` }]));
const tools = Array.from({ length: 40 }, (_, i) => ({ name: `tool_${i}`, description: "Does a job. ".repeat(20), inputSchema: { type: "object", properties } }));
const servers = Object.fromEntries(Array.from({ length: 50 }, (_, i) => [`server-${i}`, fake({ tools })]));
const rounds = 20;

/** Runs in the page. Each update differs from the last in one tool, and ends with a drawn frame. */
async function update({ rounds, type }) {
  for (let i = 0; i < rounds; i++) {
    const [tool] = window.latest.mcpServers[0].tools;
    tool.alwaysAllow = !tool.alwaysAllow;
    window.postMessage({ ...window.latest, type });
    await new Promise((resolve) => addEventListener("message", () => requestAnimationFrame(() => setTimeout(resolve)), { once: true }));
  }
}

test("an update of 50 servers and 2,000 tools", async (t) => {
  const { pane: page, sidecar } = await openWindow(t, { servers });
  await sidecar.sendRequest("servers/list", { waitMs: 60_000 });
  await see(page, "2,000 tools from 50 servers");
  await page.evaluate(() => addEventListener("message", ({ data }) => data.type === "mcpServers" && (window.latest = data)));
  await sidecar.sendRequest("webview/message", { type: "webviewDidLaunch" });
  await page.waitForFunction(() => window.latest);

  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const cpuMs = async () => (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value * 1000;
  const measure = async (title, type) => {
    await page.evaluate(update, { rounds: 3, type });
    const before = await cpuMs();
    await page.evaluate(update, { rounds, type });
    t.diagnostic(`${title}: ${(((await cpuMs()) - before) / rounds).toFixed(1)} ms of the page's CPU time for each update`);
  };
  await measure("copying the message, which the rest include", "ignored");
  await measure("the list of servers", "mcpServers");
});
