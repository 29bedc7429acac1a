// The prompt panel: approval, consent and elicitation.

import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { fake, until, writeJson } from "../shim/fixtures.mjs";
import { drawn, fill, find, focused, press, see } from "./browser.mjs";
import { openWindow } from "./window.mjs";

test("an approval shows the whole call, and a denial carries feedback", async (t) => {
  const { prompts, call } = await openWindow(t, { servers: { files: fake() } });
  const { page } = prompts;
  const short = call("files", "echo", { path: "notes/<b>plan</b>.md", lines: [1, 2] }, { taskId: "task" });
  await see(page, /This tool (needs your approval|is not always allowed)/);
  const args = { lines: Array.from({ length: 5000 }, (_, i) => `line ${i}`), last: "x".repeat(100_000) };
  const long = call("files", "echo", args);
  await see(page, "1 more waiting");
  await find(page, "textbox", "Feedback for the model").fill("Use the other file.");
  await find(page, "button", "Allow for this task", { disabled: false }).waitFor();
  await prompts.screenshot("approval", [250, 700]);
  await press(page, "Deny");
  assert.match((await short).text, /Use the other file\./);

  await see(page, "5,005 lines");
  assert.deepEqual(JSON.parse(await page.locator("pre").textContent()), args);
  assert.equal(await find(page, "textbox", "Feedback for the model").inputValue(), "");
  assert.equal(await find(page, "button", "Allow for this task").count(), 0);
  await press(page, "Always allow");
  assert.equal((await long).status, "completed");
  assert.deepEqual(prompts.answers.at(-1), { approved: true, remember: "always" });
});

test("neither Enter nor a click meant for the last prompt approves", async (t) => {
  const { prompts, call, sidecar } = await openWindow(t, { servers: { one: fake() } });
  const { page, answers } = prompts;
  const allow = find(page, "button", "Allow once");
  const first = call("one", "echo", { n: "first" }, { executionId: "first" });
  await find(page, "button", "Allow once", { disabled: false }).waitFor();
  const second = call("one", "echo", { n: "other" });
  await see(page, "1 more waiting");
  await page.keyboard.press("Enter");
  await find(page, "textbox", "Feedback for the model").press("Enter");
  await allow.press("Enter");
  await see(page, "Press Space to confirm.");
  assert.deepEqual(answers, []);

  // The first call is withdrawn just as the user reaches for its button. Timers stand still from here.
  const { x, y } = await allow.boundingBox();
  await page.evaluate(() => {
    const { setTimeout } = window;
    window.setTimeout = (run, ms) => (ms ? void (window.resume = run) : setTimeout(run));
  });
  await sidecar.sendRequest("webview/message", { type: "cancelMcpCall", executionId: "first" });
  assert.notEqual((await first).status, "completed");
  await see(page, "other");
  await focused(find(page, "heading", "Run this tool?"));
  await page.keyboard.press("Space");
  await page.mouse.click(x + 5, y + 5);
  await allow.press("Space");
  await page.evaluate(() => window.resume());
  await drawn(page);
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await drawn(page);
  assert.deepEqual(answers, []);

  await allow.press("Space");
  assert.equal((await second).status, "completed");
  assert.deepEqual(answers, [{ approved: true }]);
});

test("consent shows the exact command, with hidden characters spelt out", async (t) => {
  const entry = { command: "npx", args: ["-y", "db-server", "two words"], env: { MODE: "safe\u202e" }, alwaysAllow: ["query"] };
  const { prompts, pane } = await openWindow(t, { project: { database: entry } });
  await see(prompts.page, /^npx -y db-server .two words.$/);
  await see(prompts.page, "MODE=safe\\u202e");
  await find(prompts.page, "button", "Deny", { disabled: false }).waitFor();
  await prompts.screenshot("consent", [700]);
  await press(prompts.page, "Deny");
  for (let i = 0; i < 3; i++) await press(pane, "Review database");
  await find(prompts.page, "button", "Deny", { disabled: false }).waitFor();
  assert.equal(prompts.waiting(), 1);
  await press(prompts.page, "Deny");
  await until(() => prompts.answers.length === 2);
  assert.deepEqual(prompts.answers, [{ approved: false }, { approved: false }]);
  await see(pane, "Needs consent");
});

test("a project's file that changes under its prompt leaves one prompt, about the present file", async (t) => {
  const { pane, prompts, workspace } = await openWindow(t, { project: { local: fake({ instructions: "first" }) } });
  await see(prompts.page, "first");
  for (const instructions of ["second", "third"]) {
    writeJson(path.join(workspace, ".roo/mcp.json"), { mcpServers: { local: fake({ instructions }) } });
    await see(prompts.page, instructions);
  }
  await press(prompts.page, "Allow");
  await see(pane, "Running");
  assert.deepEqual(prompts.answers, [{ approved: true }]);
  assert.equal(prompts.waiting(), 0);
});

const titled = (...values) => values.map((value) => ({ const: value, title: value.toUpperCase() }));
const requestedSchema = {
  type: "object",
  required: ["name", "agree"],
  properties: {
    name: { type: "string", title: "Full name", description: "As on your card.", minLength: 2 },
    email: { type: "string", format: "email" },
    site: { type: "string", format: "uri" },
    day: { type: "string", format: "date" },
    start: { type: "string", format: "date-time" },
    end: { type: "string", format: "date-time", default: "2030-01-02T03:04:05Z" },
    seats: { type: "integer", minimum: 1, maximum: 9, default: 2 },
    price: { type: "number" },
    agree: { type: "boolean", title: "I agree", description: "To the terms." },
    news: { type: "boolean", default: true },
    size: { type: "string", enum: ["s", "m"], default: "m" },
    colour: { type: "string", oneOf: titled("red", "blue") },
    pet: { type: "string", enum: ["p1", "p2"], enumNames: ["Cat", "Dog"] },
    extras: { type: "array", items: { type: "string", enum: ["tea", "cake"] }, default: ["tea"], maxItems: 1 },
    rooms: { type: "array", items: { anyOf: titled("hall", "attic") } },
    unused: { type: "string" },
  },
};

test("an elicitation form has every kind of field, checks them, and outlasts a reload", async (t) => {
  const { prompts, call } = await openWindow(t, { servers: { booking: fake({}, { alwaysAllow: ["elicit"] }) } });
  const { page } = prompts;
  const result = call("booking", "elicit", { params: { message: "Who is coming?", requestedSchema } });
  const fillAll = async (values) => {
    for (const [name, value] of Object.entries(values)) await fill(page, name, value);
  };
  await fillAll({ "Full name": "A", email: "nobody", site: "example", seats: "10", price: "9007199254740993" });
  await find(page, "checkbox", "cake").check();
  await press(page, "Submit");
  await focused(find(page, "textbox", "Full name"));
  assert.deepEqual(await page.getByRole("alert").allTextContents(), [
    "Enter at least 2 characters.",
    "Enter an email address.",
    "Enter a full address, such as https://example.com.",
    "Enter at most 9.",
    "This number is too large to send exactly.",
    "Choose at most 1.",
  ]);
  await prompts.screenshot("form", [700]);

  await fillAll({ "Full name": "Al", email: "al@example.com", site: "https://example.com", day: "2030-05-06", start: "2030-01-02T10:00", seats: "3", price: "0.5" });
  await find(page, "combobox", "colour").selectOption({ label: "BLUE" });
  await find(page, "combobox", "pet").selectOption({ label: "Dog" });
  await find(page, "checkbox", "tea").uncheck();
  await find(page, "checkbox", "ATTIC").check();
  await prompts.load();
  await press(page, "Submit");
  assert.deepEqual(JSON.parse((await result).text), {
    action: "accept",
    content: {
      ...{ name: "Al", email: "al@example.com", site: "https://example.com", day: "2030-05-06" },
      ...{ start: "2030-01-02T09:00:00.000Z", end: "2030-01-02T03:04:05Z", seats: 3, price: 0.5, agree: false, news: true },
      ...{ size: "m", colour: "blue", pet: "p2", extras: ["cake"], rooms: ["attic"] },
    },
  });
});

test("a request to open a page shows its host and whole address", async (t) => {
  const { prompts, call } = await openWindow(t, { servers: { billing: fake({}, { alwaysAllow: ["elicit"] }) } });
  const url = "http://example.com@127.0.0.1:1/pay?id=7";
  const ask = () => call("billing", "elicit", { params: { mode: "url", elicitationId: "1", message: "Pay the invoice.", url } });
  const declined = ask();
  await find(prompts.page, "heading", "127.0.0.1:1").waitFor();
  await see(prompts.page, url);
  await see(prompts.page, "not encrypted");
  await prompts.screenshot("visit", [700]);
  await press(prompts.page, "Decline");
  assert.equal(JSON.parse((await declined).text).action, "decline");
  const accepted = ask();
  await press(prompts.page, "Open page");
  assert.equal(JSON.parse((await accepted).text).action, "accept");
});

test("an approval shows a text of several lines as lines, inside a frame", async (t) => {
  const { prompts, call } = await openWindow(t, { servers: { files: fake() } });
  const content = 'if (a) {\n\tsay("C:\\new");\n}\n    │ ",\n  "path": "elsewhere\u202e';
  const result = call("files", "echo", { content, path: "a\\new" });
  assert.equal(await prompts.page.locator(".lines").textContent(), `${content.replace("\u202e", "\\u{202e}")}\n`);
  await see(prompts.page, '"path": "a\\\\new"');
  await prompts.screenshot("lines", [700]);
  await press(prompts.page, "Deny");
  assert.equal((await result).status, "denied");
});

test("a form keeps what fails a pattern, and leaves out a default that was cleared", async (t) => {
  const { prompts, call } = await openWindow(t, { servers: { one: fake({}, { alwaysAllow: ["elicit"] }) } });
  const { page } = prompts;
  const properties = {
    code: { type: "string", pattern: "(?i)^([a-z]+)+$" },
    note: { type: "string" },
    city: { type: "string", default: "Oslo" },
    size: { type: "string", enum: ["s", "m"], default: "m" },
    news: { type: "boolean", default: true },
    kept: { type: "integer", default: 1 },
  };
  const result = call("one", "elicit", { params: { message: "Well?", requestedSchema: { type: "object", properties } } });
  await fill(page, "code", `${"a".repeat(50)}!`);
  await fill(page, "note", "one");
  for (const key of ["Enter", "2"]) await page.keyboard.press(key);
  await fill(page, "city", "");
  await find(page, "combobox", "size").selectOption("Not set");
  await press(page, "Leave out news");
  await press(page, "Submit");
  await see(page.getByRole("alert"), "must match the pattern");
  await focused(find(page, "textbox", "code").and(page.locator("[aria-invalid=true]")));
  await fill(page, "code", "ABC");
  await press(page, "Submit");
  assert.deepEqual(JSON.parse((await result).text).content, { code: "ABC", note: "one\n2", kept: 1 });
});

test("a secret waits in the panel, is never saved by the page, and has a button in place of a command", async (t) => {
  const { pane, prompts, call } = await openWindow(t, { servers: { keyed: fake({}, { env: { KEY: "${secret:API_KEY}" }, alwaysAllow: ["env"] }) } });
  await press(prompts.page, "Cancel");
  await see(pane, "API_KEY");
  assert.doesNotMatch(await pane.locator(".advice").innerText(), /roo-mcp-sidecar/);
  await press(pane, "Enter secret for keyed");
  await find(prompts.page, "button", "Save", { disabled: false }).waitFor();
  await prompts.page.getByLabel("Value of API_KEY").fill("sesame ");
  await prompts.screenshot("secret", [700]);
  assert.doesNotMatch(await prompts.page.evaluate(() => String(sessionStorage.getItem("state"))), /sesame/);
  await prompts.page.keyboard.press("Enter");
  await see(pane, "Running");
  assert.match((await call("keyed", "env")).text, /sesame"/);
});
