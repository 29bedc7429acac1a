// Loads a built webview in Chromium, under the policy and with the API that VS Code gives it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import path from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { findProgram } from "../e2e/codeserver.mjs";
import { artifacts, root } from "../shim/fixtures.mjs";
import { themeNames, themeScript } from "./themes.mjs";

const policy = "default-src 'none'; script-src 'nonce-view'; style-src 'self'; font-src 'self'; img-src data:";
const types = { ".css": "text/css", ".js": "text/javascript", ".ttf": "font/ttf" };

const files = createServer(async (request, response) => {
  const { base, ext } = path.parse(new URL(request.url, "http://127.0.0.1").pathname);
  if (ext in types) {
    response.setHeader("Content-Type", types[ext]).end(await readFile(path.join(root, "extension/dist", base)));
    return;
  }
  const bundle = base === "prompts" ? base : "settings";
  response.setHeader("Content-Type", "text/html").end(`<!DOCTYPE html><html lang="en"><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <link rel="stylesheet" href="codicon.css"><link rel="stylesheet" href="${bundle}.css">
    <script defer nonce="view" src="${bundle}.js"></script><body data-view="${base}"></body></html>`);
});
await once(files.listen(0, "127.0.0.1"), "listening");

const browser = await chromium.launch({
  executablePath: findProgram("chromium", "install Chromium."),
  args: ["--disable-gpu", "--disable-background-networking", "--disable-component-update"],
});

after(async () => {
  await browser.close();
  files.close();
});

function provideEditorApi() {
  window.acquireVsCodeApi = () => window.editorApi;
  window.editorApi = {
    postMessage: (message) => window.toHost(JSON.stringify(message)),
    getState: () => JSON.parse(sessionStorage.getItem("state")) ?? undefined,
    setState: (state) => sessionStorage.setItem("state", JSON.stringify(state ?? null)),
  };
}

/** Opens the pages of one test, which fails if one throws or breaks its policy. */
export async function openBrowser(t) {
  const [pages, errors] = [[], []];
  t.after(async () => {
    await Promise.all(pages.map((page) => page.context().close()));
    assert.deepEqual(errors, []);
  });
  return {
    // Each has its own window, since a tab behind another is drawn only once a second.
    async newPage() {
      const page = await browser.newPage({ timezoneId: "Europe/Berlin" });
      page.setDefaultTimeout(Number(process.env.E2E_TIMEOUT_MS ?? 60_000));
      page.on("pageerror", (error) => errors.push(error.stack));
      page.on("console", (message) => ["error", "warning"].includes(message.type()) && errors.push(message.text()));
      pages.push(page);
      return page;
    },
  };
}

/** Opens a tab for "servers", "agents", "activity", "page" or "prompts". It is empty until `load`. */
export async function openWebview(context, name, receive) {
  const inEditor = name === "page" || name === "prompts";
  const page = await context.newPage();
  await page.setViewportSize({ width: inEditor ? 700 : 250, height: 700 });
  await page.exposeFunction("toHost", (json) => void receive(JSON.parse(json)));
  await page.addInitScript(provideEditorApi);
  const background = inEditor ? "editor-background" : "sideBar-background";
  await page.addInitScript(`addEventListener("DOMContentLoaded", () => { ${themeScript("dark", background)} })`);

  let delivered = Promise.resolve();
  return {
    page,
    load: () => page.goto(`http://127.0.0.1:${files.address().port}/${name}`),
    /** As in VS Code, messages keep their order, and those to a page that is not there are lost. */
    post(message) {
      const deliver = () => page.evaluate((json) => window.postMessage(JSON.parse(json)), JSON.stringify(message));
      return (delivered = delivered.then(deliver).catch(() => {}));
    },
    /** Checks that nothing sticks out sideways, and leaves pictures in test/artifacts. */
    async screenshot(title, widths = inEditor ? [320, 900] : [250]) {
      const before = page.viewportSize();
      for (const width of widths) {
        await page.setViewportSize({ width, height: before.height });
        for (const theme of themeNames) {
          await page.evaluate(themeScript(theme, background));
          await page.screenshot({ path: path.join(artifacts, `view/${title}-${width}-${theme}.png`), fullPage: true, animations: "disabled" });
        }
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
      }
      await page.setViewportSize(before);
    },
  };
}

export const find = (within, role, name, options) => within.getByRole(role, { name, exact: true, ...options });
export const press = (within, name) => find(within, "button", name).click();
export const fill = (within, name, text) => find(within, "textbox", name).fill(text);
export const see = (within, text) => within.getByText(text).first().waitFor();
export const item = (page, name) => find(page, "listitem", `Server ${name}`);
export const focused = (locator) => locator.and(locator.page().locator(":focus")).waitFor();

export const tab = (page, name) => find(page, "tab", name).click();
export const access = (page, tool, choice, options) => find(find(page, "radiogroup", `Access to ${tool}`), "radio", choice, options);

/** Goes from the empty Servers pane to the form, and sends it. */
export async function addServer({ pane, page }, text, { name = "", file = "Global: all workspaces" } = {}) {
  await press(pane, "Add a Server");
  await fill(page, "Command, URL or JSON", text);
  await fill(page, "Name", name);
  await find(page, "combobox", "Save in").selectOption(file);
  await press(page, "Add");
}

/** Waits until the page has drawn what it has been told so far. */
export const drawn = (page) => page.evaluate(() => new Promise((resolve) => setTimeout(() => requestAnimationFrame(() => setTimeout(resolve)))));
