// A real VS Code with the extension installed, driven as a user would drive it.
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { chromium } from "playwright-core";
import { artifacts, readJson, readLines, root, scratch, until, writeJson } from "../shim/fixtures.mjs";
import { findProgram, startCodeServer } from "./codeserver.mjs";

const STARTUP_MS = 120_000;

const quietSettings = {
  "workbench.startupEditor": "none",
  "workbench.colorTheme": "Dark Modern",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "remote.autoForwardPorts": false,
  "telemetry.telemetryLevel": "off",
};

/** Only a webview's content says which of ours it is. */
function labelWebviews() {
  if (window !== window.top) return;
  setInterval(() => {
    for (const frame of document.querySelectorAll("iframe.webview")) {
      frame.dataset.view = frame.contentDocument?.querySelector("#active-frame")?.contentDocument?.body?.dataset.view ?? "";
    }
  }, 100);
}

export const everything = { command: "node", args: [join(root, "node_modules/@modelcontextprotocol/server-everything/dist/index.js")] };

/** One window for the tests of one file. They run in order, each from where the last left off. */
export class Editor {
  dir = scratch();
  home = join(this.dir, "home");
  project = join(this.dir, "project");
  journal = join(this.dir, "journal");
  globalConfig = join(this.home, ".config/roo-mcp-sidecar/mcp_settings.json");
  projectConfig = join(this.project, ".roo/mcp.json");
  #settings = quietSettings;
  #failed = false;

  constructor({ prepare, viewport = { width: 1400, height: 900 }, extensions = [], flags = ["--disable-workspace-trust"], address = (editor) => `folder=${editor.project}` }) {
    let server, browser;
    before(async () => {
      [this.home, this.project].forEach((folder) => mkdirSync(folder));
      this.configure({});
      server = await startCodeServer(this.dir, { home: this.home, flags, extensions, installed: () => prepare(this) });
      browser = await chromium.launch({
        executablePath: findProgram("chromium", "install Chromium."),
        args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
      });
      this.page = await (await browser.newContext({ viewport })).newPage();
      await this.page.addInitScript(labelWebviews);
      this.page.setDefaultTimeout(Number(process.env.E2E_TIMEOUT_MS ?? 60_000));
      await this.page.goto(`${server.url}/?${address(this)}`, { timeout: STARTUP_MS });
      await this.page.locator('.activitybar a[aria-label="Roo MCP"]').waitFor({ timeout: STARTUP_MS });
    });
    after(async () => {
      await browser?.close();
      await server?.stop();
      await until(() => this.sidecarProcesses().length === 0); // it writes its state as it ends
      rmSync(this.dir, { recursive: true, force: true, maxRetries: 10 });
    });
  }

  /** A test that leaves a screenshot in test/artifacts when it fails. */
  test(name, run) {
    test(name, async (t) => {
      if (this.#failed) return t.skip("an earlier step failed");
      try {
        await run();
      } catch (error) {
        this.#failed = true;
        await this.screenshot(`failed-${name.slice(0, 40).replace(/\W+/g, "-")}`).catch(() => {});
        throw error;
      }
    });
  }

  screenshot(name) {
    return this.page.screenshot({ path: join(artifacts, `${name}.png`) });
  }

  configure(settings) {
    this.#settings = { ...this.#settings, ...settings };
    writeJson(join(this.dir, "user/User/settings.json"), this.#settings);
  }

  /** In a remote window, which this is, settings of the machine scope are kept apart. */
  configureMachine(settings) {
    writeJson(join(this.dir, "user/Machine/settings.json"), settings);
  }

  get servers() {
    return readJson(this.globalConfig).mcpServers;
  }

  set servers(mcpServers) {
    writeJson(this.globalConfig, { mcpServers });
  }

  /** The folder of the extension that this test installed. */
  get installed() {
    const extensions = join(this.dir, "extensions");
    return join(extensions, readdirSync(extensions).find((name) => name.includes(".roo-mcp-sidecar-")));
  }

  /** The processes that run a binary of the extension that this test installed. */
  sidecarProcesses() {
    const rows = execFileSync("ps", ["-A", "-ww", "-o", "pid=,args="], { encoding: "utf8" }).split("\n");
    const ours = rows.map((row) => row.trim().split(/\s+/)).filter(([, program]) => program?.startsWith(join(this.dir, "extensions")));
    return ours.map(([pid, , command]) => ({ pid: Number(pid), command }));
  }

  /** The Servers pane. */
  get view() {
    return this.webview("servers");
  }

  get prompt() {
    return this.webview("prompts");
  }

  /** One of "servers", "agents", "activity", "page" and "prompts". */
  webview(name) {
    return this.page.frameLocator(`iframe.webview.ready[data-view="${name}"]`).frameLocator("iframe#active-frame");
  }

  get statusItem() {
    return this.page.locator(".statusbar-item").filter({ hasText: "MCP:" });
  }

  tab(name) {
    return this.page.getByRole("tab", { name });
  }

  editorShows(text) {
    return this.page.locator(".editor-instance .view-lines").filter({ hasText: text }).waitFor();
  }

  async command(title) {
    await this.page.locator(".part.statusbar").focus(); // a webview would hand the key on only later
    await this.page.keyboard.press("F1");
    await this.pick(title, `>${title}`);
  }

  async pick(label, typed = label) {
    await this.page.locator(".quick-input-box input").fill(typed);
    await this.page.locator(".quick-input-list .monaco-list-row").filter({ hasText: label }).first().click();
  }

  async enter(placeholder, text) {
    await this.page.getByPlaceholder(placeholder).fill(text);
    await this.page.keyboard.press("Enter");
  }

  /** Has the example extension start a call. */
  async startCall(name, args = {}, command = "Example: Call a Tool") {
    await this.command(command);
    await this.page.getByPlaceholder("Tool", { exact: true }).waitFor();
    await this.pick(name);
    await this.enter("Arguments, as JSON", JSON.stringify(args));
  }

  /** Reads and closes the example extension's report. */
  async callResult() {
    const dialog = this.page.locator(".monaco-dialog-box");
    const result = { status: await dialog.locator(".dialog-message-text").innerText(), text: await dialog.locator(".dialog-message-detail").innerText() };
    await dialog.getByRole("button", { name: "OK", exact: true }).click();
    return result;
  }

  refuseLink() {
    return this.page.locator(".monaco-dialog-box").getByRole("button", { name: "Cancel", exact: true }).click();
  }

  /** Confirms VS Code's own prompt about an outside link, and returns the browser's new page. */
  async followLink() {
    const open = this.page.locator(".monaco-dialog-box").getByRole("button", { name: "Open", exact: true });
    const [page] = await Promise.all([this.page.context().waitForEvent("page"), open.click()]);
    return page;
  }

  answer(name) {
    return this.prompt.getByRole("button", { name, exact: true }).click();
  }

  async answerByKeyboard(name) {
    const button = this.prompt.getByRole("button", { name, exact: true });
    await button.click({ trial: true });
    await this.command("Roo MCP: Show Waiting Prompt");
    await button.press("Space");
  }

  async chatWith(model) {
    await this.command(`Chat with the ${model} Model`);
    await this.page.locator(".interactive-input-part").getByText(model).waitFor();
  }

  async reload() {
    await Promise.all([this.page.waitForEvent("load", { timeout: STARTUP_MS }), this.command("Developer: Reload Window")]);
    await this.page.locator('.activitybar a[aria-label="Roo MCP"]').waitFor({ timeout: STARTUP_MS });
  }

  /** Sends a chat message, to which the scripted model gives these replies in turn. */
  async chat(participant, prompt, replies = []) {
    writeJson(join(this.dir, "script.json"), { [prompt]: replies });
    await this.page.locator(".interactive-input-part .monaco-editor").click();
    await this.page.keyboard.press("Control+A");
    await this.page.keyboard.insertText(`${participant} ${prompt}`);
    await this.page.keyboard.press("Enter");
    await this.page.locator(".interactive-request").filter({ hasText: prompt }).waitFor({ state: "attached" });
  }

  async cancelChat() {
    await this.page.keyboard.press("Control+Escape");
    await this.page.locator(".chat-most-recent-response:not(.chat-response-loading)").waitFor();
    // The editor that `make tools` installs shows a cancelled reply's note. Newer ones drop it.
    if (!process.env.CODE_SERVER) await this.chatReply.getByText("Cancelled.").first().waitFor();
  }

  get chatReply() {
    return this.page.locator(".interactive-response.chat-most-recent-response");
  }

  /** What the model was last sent. */
  get modelRequest() {
    return readLines(join(this.dir, "requests.jsonl")).at(-1);
  }
}
