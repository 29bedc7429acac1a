// The form of a tool, and its JSON editor.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";
import { fake, readJson, writeJson } from "../shim/fixtures.mjs";
import { drawn, fill, find, focused, press, see } from "./browser.mjs";
import { newFolder, openWindow } from "./window.mjs";

const object = (properties, ...required) => ({ type: "object", properties, required });
const text = { type: "string" };

async function tryTool(t, inputSchema) {
  const window = await openWindow(t, { servers: { one: fake({ tools: [{ name: "tool", inputSchema }] }, { alwaysAllow: ["*"] }) } });
  const { page } = window;
  await window.openServer("one");
  for (const name of ["tool", "Try tool"]) await press(page, name);
  const run = async (marker) => {
    await press(page, "Run tool");
    return find(page, "group", "Output").filter({ hasText: marker }).textContent();
  };
  return { ...window, run, json: find(page, "textbox", "Arguments as JSON") };
}

const nested = {
  ...object(
    {
      owner: { $ref: "#/$defs/a~1person" },
      edits: { type: "array", items: object({ line: { type: "integer" }, text }, "line"), description: "Applied in order." },
      outline: { $ref: "#/$defs/node" },
      labels: { type: "object", additionalProperties: { type: "number" } },
      place: { oneOf: [object({ kind: { const: "page" }, id: text }, "kind", "id"), object({ kind: { const: "folder" }, id: text }, "kind"), text] },
      limit: { type: "integer", default: 10 },
    },
    "owner",
  ),
  $defs: {
    "a/person": { allOf: [object({ name: text }, "name"), object({ admin: { type: "boolean", default: true } })] },
    node: object({ title: text, children: { type: "array", items: { $ref: "#/$defs/node" } } }),
  },
};

test("objects, lists, maps, unions and references have fields, and what is entered is what is sent", async (t) => {
  const { page, view, run } = await tryTool(t, nested);
  await focused(find(page, "textbox", "owner.name"));
  await page.keyboard.type("Al");
  await press(page, "Leave out owner.admin");
  await fill(page, "limit", "");
  for (const [i, line] of ["1", "2", "9007199254740993"].entries()) {
    await press(page, "Add an item to edits");
    await fill(page, `edits[${i}].line`, line);
  }
  await fill(page, "edits[2].text", "one\ntwo");
  await page.keyboard.press("Enter");
  await page.keyboard.type("three");
  await press(page, "Remove edits[0]");
  await drawn(page);
  await fill(page, "edits[0].text", "a");
  await page.keyboard.press("Shift+Enter");
  for (const name of ["Fill in outline", "Add an item to outline.children", "Fill in labels"]) await press(page, name);
  await fill(page, "outline.children[0].title", "inner");
  await fill(page, "New name in labels", "__proto__");
  await page.keyboard.press("Enter");
  await fill(page, "labels.__proto__", "1.10");
  await find(page, "combobox", "Kind of place").selectOption("page");
  await press(page, "Run tool");
  await focused(find(page, "textbox", "place.id"));
  assert.deepEqual(await page.getByRole("alert").allTextContents(), ["This is required."]);
  await view.screenshot("nested", [320]);
  await page.keyboard.type("p1");
  await view.load();

  assert.equal(
    (await run("p1")).replace(/\s/g, ""),
    String.raw`{"owner":{"name":"Al"},"edits":[{"line":2,"text":"a\n"},{"line":9007199254740993,"text":"one\ntwo\nthree"}],` +
      '"outline":{"children":[{"title":"inner"}]},"labels":{"__proto__":1.10},"place":{"kind":"page","id":"p1"}}',
  );
});

test("an edit of the JSON reaches the form, and none is dropped", async (t) => {
  const { page, run, json } = await tryTool(t, nested);
  await press(page, "Edit as JSON");
  await json.fill('{"owner": ');
  await press(page, "Use the form");
  await focused(json);
  assert.equal(await json.inputValue(), '{"owner": ');

  await json.fill('{"owner": {"name": "Al"}, "edits": null, "place": {"kind": "folder", "id": "f"}, "unknown": [9007199254740993]}');
  await press(page, "Use the form");
  assert.equal(await find(page, "combobox", "Kind of place").locator("option:checked").textContent(), "folder");
  assert.equal(await find(page, "textbox", "edits").inputValue(), "null");
  assert.match(await find(page, "textbox", "unknown").inputValue(), /9007199254740993/);
  await fill(page, "edits", "");
  await fill(page, "owner.name", "Bo");
  await press(page, "Edit as JSON");
  const expected = '{"owner":{"name":"Bo"},"place":{"kind":"folder","id":"f"},"unknown":[9007199254740993]}';
  assert.equal((await json.inputValue()).replace(/\s/g, ""), expected);
  assert.equal((await run("Bo")).replace(/\s/g, ""), expected);
});

test("a schema that requires itself, or whose references multiply, still gives a form", async (t) => {
  const self = { $ref: "#" };
  const knot = { $ref: "#/$defs/knot" };
  const fork = { $ref: "#/$defs/fork" };
  const $defs = { knot: { allOf: [knot, knot] }, fork: { anyOf: [fork, fork, text] } };
  const { page } = await tryTool(t, { ...object({ a: self, b: self, knot, fork, lost: { $ref: "#/%" } }, "a", "b"), $defs });
  await fill(page, "knot", "1");
  await fill(page, "lost", "2");
  await find(page, "combobox", "Kind of fork").selectOption({ index: 1 });
  await press(page, "Run tool");
  await see(page, "This is required.");
});

test("a required field can hold empty text or null, and a half-typed date is marked", async (t) => {
  const day = { type: "string", format: "date" };
  const { page, run } = await tryTool(t, object({ title: text, parent: { type: ["string", "null"] }, day }, "title", "parent"));
  for (const name of ["Send empty text as title", "Send null as parent"]) await press(page, name);
  await find(page, "textbox", "day").pressSequentially("01");
  await press(page, "Run tool");
  assert.deepEqual(await page.getByRole("alert").filter({ hasText: "date" }).innerText(), "This date is incomplete.");
  await fill(page, "day", "2030-01-02");
  assert.deepEqual(JSON.parse(await run("2030")), { title: "", parent: null, day: "2030-01-02" });
});

/** Runs in the page, on every open tool at once. It enters something everywhere, and goes to the JSON and back. */
async function fillEveryForm() {
  const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const clickAll = (...labels) => {
    for (const button of all(labels.map((label) => `[aria-label^="${label}"]`).join())) button.click();
    return frame();
  };
  const enter = (control, value) => Object.assign(control, { value }).dispatchEvent(new Event(control.matches("select") ? "change" : "input"));
  const forms = () => all("li.item").map((item) => all("[data-slot] :is(textarea, select, input:not([placeholder=Name]))", item));
  const entries = () => forms().map((controls) => controls.filter((control) => !control.matches("select")).map((control) => control.value));

  window.editorApi.setState = () => {}; // hundreds of open forms would be saved at each key
  await clickAll("Try ");
  for (let depth = 0; depth < 8; depth++) {
    for (const select of all("[data-slot] select")) if (!select.value) enter(select, select.options[1].value);
    for (const list of all('[aria-label^="Add an item"]')) if (depth < 4 && !list.closest(".field").querySelector(".nested")) list.click();
    await (depth < 4 ? clickAll("Fill in ") : frame());
  }
  let n = 1000;
  const samples = { date: "2030-01-02", "datetime-local": "2030-01-02T03:04", text: () => String(++n) };
  const typed = forms().map((controls) =>
    controls.flatMap((control) => {
      if (control.matches("select, [type=checkbox]")) return [];
      const isBox = control.matches(".code");
      if (control.type.startsWith("date")) enter(control, samples[control.type]);
      else enter(control, isBox ? `{"n": ${++n}}` : samples.text());
      return control.type.startsWith("date") ? [] : [{ marker: String(n), isBox }];
    }),
  );
  await frame();
  const before = entries();
  await clickAll("Edit as JSON");
  const json = all("textarea").map(({ value }) => value);
  for (const editor of all("textarea")) enter(editor, `${editor.value} `);
  await clickAll("Use the form");
  const after = entries();
  return json.map((text, i) => ({ text, typed: typed[i], before: before[i], after: after[i] }));
}

/** The test enters no more than values of the right types. */
function typesOnly(schema) {
  const ignored = /^(\$schema|format|pattern|(min|max)(imum|Length|Items)|exclusive(Min|Max)imum)$/;
  return JSON.parse(JSON.stringify(schema).replaceAll('"oneOf":', '"anyOf":'), (key, value) => (ignored.test(key) && typeof value !== "object" ? undefined : value));
}

const { CORPUS_DIR, CI } = process.env;

test("each real tool's form makes JSON of its schema, and reads it back", { skip: !CORPUS_DIR && !CI && "CORPUS_DIR is not set" }, async (t) => {
  const folder = path.join(CORPUS_DIR, "tools");
  const tools = readdirSync(folder).flatMap((file) => readJson(path.join(folder, file)).tools);
  const toolsFile = path.join(newFolder(), "tools.json");
  writeJson(toolsFile, { tools: tools.map(({ inputSchema }, i) => ({ name: `tool_${i}`, inputSchema })) });
  const { page, openServer } = await openWindow(t, { servers: { all: fake({ toolsFile }) } });
  await openServer("all");
  for (let shown = 100; shown < tools.length; shown += 100) {
    await page.getByText(/^Show \d+ more/).click();
    await drawn(page);
  }
  await page.locator(".item .twisty").evaluateAll((rows) => rows.forEach((row) => row.click()));
  await drawn(page);

  const forms = await page.evaluate(fillEveryForm);
  assert.equal(forms.length, tools.length);
  const validator = new AjvJsonSchemaValidator();
  for (const [i, { text, typed, before, after }] of forms.entries()) {
    const { name, inputSchema } = tools[i];
    const { valid, errorMessage } = validator.getValidator(typesOnly(inputSchema))(JSON.parse(text));
    assert.ok(valid, `${name}: ${errorMessage} in ${text}`);
    for (const { marker } of typed) assert.ok(text.includes(marker), `${name} lost ${marker}`);
    const unspaced = (entries) => entries.map((entry) => entry.replace(/\s/g, ""));
    assert.deepEqual(unspaced(after), unspaced(before), name);
  }
  const fields = forms.flatMap(({ typed }) => typed);
  const boxes = fields.filter(({ isBox }) => isBox);
  t.diagnostic(`${tools.length} tools: ${fields.length} fields to type in, of which ${boxes.length} are JSON boxes`);
  assert.ok(boxes.length < fields.length / 20);
});
