// A newcomer imports a server, then uses each control of the view.
import assert from "node:assert/strict";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { alive, fake, root, seen, until, writeJson } from "../shim/fixtures.mjs";
import { Editor, everything } from "./editor.mjs";
import { startRemote } from "./remote.mjs";

const remote = await startRemote();
const editor = new Editor({
  prepare: ({ home, journal }) => writeJson(join(home, ".cursor/mcp.json"), { mcpServers: { notes: fake({ journal, resources: true }) } }),
});
const control = (role, name) => editor.view.getByRole(role, { name, exact: true });
// The inputs of switches and checkboxes are hidden behind what is drawn.
const flip = (role, name) => control(role, name).press("Space");
const click = (name) => control("button", name).click();
const shows = (server, text) => control("listitem", `Server ${server}`).getByText(text).first().waitFor();
const starts = () => seen(editor.journal, "start");

editor.test("the first run offers another client's server, and imports it", async () => {
  await editor.page.locator('.activitybar a[aria-label="Roo MCP"]').click();
  const offer = control("checkbox", "Import notes from Cursor");
  await offer.waitFor({ state: "attached" });
  await editor.screenshot("first-run");
  assert.deepEqual(starts(), []);
  if (!(await offer.isChecked())) await offer.press("Space");
  await click("Import selected");
  await shows("notes", "Running");
  assert.deepEqual(Object.keys(editor.servers), ["notes"]);
  await editor.statusItem.getByText("13 tools").waitFor();
});

editor.test("the toggle writes the file, and stops and starts the server", async () => {
  await flip("switch", "Enable notes");
  await until(() => editor.servers.notes.disabled && !alive(starts()[0].pid));
  await shows("notes", "Disabled");
  await flip("switch", "Enable notes");
  await until(() => !editor.servers.notes.disabled && starts().length === 2);
  await shows("notes", "Running");
});

editor.test("the button and the palette each restart the server", async () => {
  await control("button", "notes").hover();
  await click("Restart notes");
  await until(() => starts().length === 3 && !alive(starts()[1].pid));
  await shows("notes", "Running");
  await editor.command("Roo MCP: Restart Server");
  await editor.page.getByPlaceholder("The server to restart").waitFor();
  await editor.pick("notes");
  await until(() => starts().length === 4);
});

editor.test("always-allow and the timeout are written, and govern the next call", async () => {
  await click("notes");
  await control("spinbutton", "Timeout for notes in seconds").fill("1");
  await editor.page.keyboard.press("Enter");
  await flip("switch", "Always allow hang");
  await until(() => editor.servers.notes.timeout === 1 && editor.servers.notes.alwaysAllow?.includes("hang"));
  await editor.startCall("mcp--notes--hang");
  const { status, text } = await editor.callResult();
  assert.equal(status, "error");
  assert.match(text, /time/i);
  await control("spinbutton", "Timeout for notes in seconds").fill("60");
  await editor.page.keyboard.press("Enter");
  await until(() => editor.servers.notes.timeout === 60);
});

editor.test("a running call is cancelled from the recent calls", async () => {
  await editor.startCall("mcp--notes--hang");
  await click("Cancel hang");
  assert.match((await editor.callResult()).text, /cancelled/);
});

editor.test("disabling a tool and lazy start are written", async () => {
  await flip("checkbox", "Enable tool crash");
  await until(() => editor.servers.notes.disabledTools?.includes("crash"));
  await editor.statusItem.getByText("12 tools").waitFor();
  await flip("switch", "Start notes on first use");
  await until(() => editor.servers.notes.lazy === true);
});

editor.test("a tool is tried from its form, through approval, and the focus comes back", async () => {
  await click("echo");
  await click("Try echo");
  await click("Run echo");
  await editor.answerByKeyboard("Allow once");
  await editor.tab("MCP: Approve a Call").waitFor({ state: "detached" });
  await until(() => control("button", "Run echo").evaluate((button) => button.matches(":focus") && button.ownerDocument.hasFocus()));
  await until(() => seen(editor.journal, "tools/call").at(-1).params.name === "echo");
});

editor.test("a recent call's image and its whole output each open in an editor", async () => {
  const data = await editor.page.evaluate('Object.assign(document.createElement("canvas"), { width: 60, height: 40 }).toDataURL().split(",")[1]');
  const run = async (tool, args) => {
    await editor.startCall(`mcp--notes--${tool}`, args);
    await editor.answer("Allow once");
    await editor.page.locator(".monaco-dialog-box").waitFor();
    await editor.page.keyboard.press("Escape");
    await click(`Details of the call to ${tool}`);
  };
  await run("raw", { result: { content: [{ type: "image", mimeType: "image/png", data }] } });
  await click("Enlarge image 1 from raw");
  await editor.page.locator(".statusbar-item").getByText("60x40").waitFor();
  await editor.command("View: Close All Editors");
  await run("big", { bytes: 100_000 });
  await editor.view.getByText("Open the whole output").click();
  await editor.editorShows("0123456789");
  await editor.command("View: Close All Editors");
});

editor.test("a resource opens unasked, follows updates, and is let go with its tab", async () => {
  await click("Resources of notes");
  await click("Open resource readme");
  await editor.editorShows("contents of fake://readme");
  await until(() => seen(editor.journal, "resources/subscribe").length);

  await editor.startCall("mcp--notes--touch", { uri: "fake://readme" });
  await editor.answer("Allow once");
  await editor.callResult();
  await until(() => seen(editor.journal, "resources/read").length === 2);

  await editor.command("View: Close All Editors");
  await until(() => seen(editor.journal, "resources/unsubscribe").length);
});

editor.test("a template and a prompt are completed by their server, and opened", async () => {
  await click("note");
  await control("combobox", "id").fill("a w");
  await control("option", "a world").click();
  await click("Open template note");
  await editor.editorShows("contents of fake://notes/a%20world");
  await click("Prompts of notes");
  await click("greet");
  await editor.view.getByRole("combobox", { name: "who" }).fill("w");
  await control("option", "world").click();
  await click("Open prompt greet");
  await editor.editorShows("Hello, world");
  await editor.command("View: Close All Editors");
});

editor.test("the main switch stops every server", async () => {
  await flip("switch", "Enable MCP servers");
  await until(() => !starts().some(({ pid }) => alive(pid)));
  await editor.statusItem.waitFor({ state: "hidden" });
  await flip("switch", "Enable MCP servers");
  await editor.statusItem.getByText("12 tools").waitFor();
});

editor.test("the palette opens the form, which adds a server by its command", async () => {
  await editor.command("Roo MCP: Add Server");
  await control("textbox", "Command, URL or JSON").fill(`node ${everything.args[0]}`);
  await control("textbox", "Name").fill("everything");
  await click("Add");
  await shows("everything", "Running");
  assert.deepEqual(editor.servers.everything.args, everything.args);
});

editor.test("a real server's resource changes in its editor", async () => {
  await click("everything");
  await click("Resources of everything");
  await click("Dynamic Text Resource");
  await control("combobox", "resourceId").fill("7");
  await control("option", "7").click();
  await click("Open template Dynamic Text Resource");
  const shown = editor.page.locator(".editor-instance .view-lines").filter({ hasText: "Resource 7" });
  const first = await shown.innerText(); // it tells the time at which it was read
  await editor.startCall("mcp--everything--toggle-subscriber-updates");
  await editor.answer("Allow once");
  await editor.callResult();
  await until(async () => (await shown.innerText()) !== first);
  await click("everything");
});

editor.test("it goes on changing after a reload, and is no recent call", async () => {
  const shown = editor.page.locator(".editor-instance .view-lines").filter({ hasText: "Resource 7" });
  await editor.reload();
  const first = await shown.innerText();
  await editor.startCall("mcp--everything--toggle-subscriber-updates");
  await editor.answer("Allow once");
  await editor.callResult();
  await until(async () => (await shown.innerText()) !== first);
  await control("listitem", "Call toggle-subscriber-updates").waitFor();
  assert.equal(await editor.view.getByRole("listitem", { name: /^Call / }).count(), 1);

  await flip("switch", "Enable everything");
  const outdated = editor.page.locator('.tab [aria-label*="Not current"], .tab[aria-label*="Not current"]').first();
  await outdated.waitFor();
  await editor.screenshot("resource-outdated");
  await flip("switch", "Enable everything");
  await outdated.waitFor({ state: "detached" });
  await editor.command("View: Close All Editors");
});

editor.test("delete asks first, then removes the entry", async () => {
  await control("button", "notes").hover();
  await click("Delete notes");
  await control("button", "Confirm delete notes").waitFor();
  assert.ok(editor.servers.notes);
  await click("Confirm delete notes");
  await until(() => !editor.servers.notes && !starts().some(({ pid }) => alive(pid)));
});

editor.test("both config files open, and the project's is created", async () => {
  await click("Edit project config");
  await editor.tab("mcp.json").waitFor();
  assert.ok(existsSync(editor.projectConfig));
  await editor.command("Roo MCP: Edit Global Servers");
  await editor.editorShows("everything");
});

editor.test("a bad entry shows in the status bar and among the problems", async () => {
  editor.servers = { everything, remote: { url: `${remote.origin}/open` } };
  await editor.statusItem.getByText("1 failing").waitFor();
  await editor.command("Problems: Focus on Problems View");
  await editor.page.locator(".markers-panel .monaco-list-row").filter({ hasText: "streamable-http" }).filter({ hasText: "Roo MCP" }).waitFor();
});

editor.test("the schema completes an entry's fields", async () => {
  await editor.page.locator(".editor-instance .view-line").filter({ hasText: '"everything": {' }).click();
  for (const key of ["End", "Enter", "Control+Space"]) await editor.page.keyboard.press(key);
  await editor.page.locator(".suggest-widget").getByText("alwaysAllow", { exact: true }).waitFor();
  await editor.command("View: Revert and Close Editor");
});

editor.test("the missing type is detected and written", async () => {
  await click("Detect type of remote");
  await shows("remote", "Running");
  assert.equal(editor.servers.remote.type, "streamable-http");
});

editor.test("an abandoned sign-in is begun anew and goes through the browser, and signing out undoes it", async () => {
  editor.servers = { locked: { type: "streamable-http", url: `${remote.origin}/locked` } };
  await click("Sign in to locked");
  await editor.refuseLink();
  await click("Sign in to locked");
  const opened = await editor.followLink();
  await shows("locked", "Running");
  await opened.close();
  await click("locked");
  await click("Sign out of locked");
  await shows("locked", "Needs sign-in");
});

editor.test("the view and a prompt follow the theme", async () => {
  symlinkSync(join(root, "node_modules/@modelcontextprotocol"), join(editor.project, "servers"));
  const real = (name, ...args) => ({ command: "node", args: [`servers/server-${name}/dist/index.js`, ...args] });
  editor.servers = { everything: real("everything"), database: { command: "database-mcp" }, files: real("filesystem", ".") };
  await editor.command("View: Toggle Panel Visibility");
  await editor.command("View: Close All Editors");
  await editor.command("Roo MCP: Restart Sidecar");
  await shows("files", "Running");
  await click("files");
  await editor.page.mouse.move(348, 400);
  await editor.page.mouse.down();
  await editor.page.mouse.move(480, 400); // widens the side bar
  await editor.page.mouse.up();
  await editor.startCall("mcp--files--write_file", { path: "notes/todo.md", content: "- Release 1.2\n- Update the changelog\n" });
  await editor.prompt.getByRole("button", { name: "Allow once", disabled: false }).waitFor();
  await editor.command("View: Join All Editor Groups");

  const textColors = new Set();
  for (const [theme, kind] of [["Dark Modern", "dark"], ["Light Modern", "light"], ["Dark High Contrast", "high-contrast"]]) {
    await editor.command("Preferences: Color Theme");
    await editor.page.getByPlaceholder("Select Color Theme").waitFor();
    await editor.pick(theme);
    await editor.page.locator(".quick-input-widget").waitFor({ state: "hidden" });
    for (const page of [editor.view, editor.prompt]) await page.locator(`body.vscode-${kind}`).waitFor();
    textColors.add(await control("button", "files").evaluate((name) => getComputedStyle(name).color));
    await editor.screenshot(`view-${kind}`);
  }
  assert.equal(textColors.size, 3);
});
