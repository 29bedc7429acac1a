// Finding one's way among many servers, and keeping one's place.

import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { fake, seen, until, writeJson } from "../shim/fixtures.mjs";
import { drawn, find, focused, press, see } from "./browser.mjs";
import { newFolder, openWindow } from "./window.mjs";

const numbered = (count) => Array.from({ length: count }, (_, i) => ({ name: `tool_${i}`, description: `Does job number ${i}.` }));

test("many tools bring a warning, are drawn only when asked for, and can be filtered", async (t) => {
  const { page, view } = await openWindow(t, { servers: { small: fake(), large: fake({ tools: numbered(250) }) } });
  const tools = page.getByRole("listitem", { name: /^Tool / });
  await see(page, "263 tools are enabled");
  assert.equal(await tools.count(), 0);

  await find(page, "searchbox", "Filter servers and tools").fill("NUMBER 249");
  await find(page, "listitem", "Tool tool_249").waitFor();
  assert.equal(await tools.count(), 1);
  assert.equal(await find(page, "listitem", "Server small").count(), 0);
  await view.screenshot("filter", [250]);

  await press(page, "Show the tools of large");
  await focused(find(page, "button", "large"));
  assert.equal(await tools.count(), 100);
  await press(page, "Show 100 more of 150");
  await press(page, "Show 50 more");
  await find(page, "listitem", "Tool tool_249").waitFor();
});

test("focus, typing, scroll and open sections outlast updates and a reload", async (t) => {
  const servers = { one: fake({ tools: numbered(50) }), two: fake() };
  const { page, view, configPath } = await openWindow(t, { servers });
  await press(page, "one");
  const timeout = find(page, "spinbutton", "Timeout for one in seconds");
  await timeout.fill("12");
  writeJson(configPath, { mcpServers: { two: servers.two, three: fake(), one: servers.one } });
  await see(find(page, "listitem", "Server three"), "Running");
  await focused(timeout);
  assert.equal(await timeout.inputValue(), "12");

  for (const name of ["tool_40", "Try tool_40", "Edit as JSON"]) await press(page, name);
  const json = find(page, "textbox", "Arguments as JSON");
  await json.fill('{"half": ');
  await drawn(page);
  const scrolled = await page.evaluate(() => scrollY);
  assert.ok(scrolled > 0);
  await view.load();
  await focused(json);
  assert.equal(await json.inputValue(), '{"half": ');
  assert.equal(await page.evaluate(() => scrollY), scrolled);
});

test("the keyboard reaches and works a tool's switch", async (t) => {
  const { page, entries } = await openWindow(t, { servers: { one: fake() } });
  await see(page, "Running");
  await find(page, "button", "Servers").focus();
  const steps = [
    ["ArrowDown", "one"],
    ["ArrowRight", "one"],
    ["ArrowRight", "Tools of one"],
    ["ArrowDown", "echo"],
    ["ArrowLeft", "Tools of one"],
    ["Tab", "echo"],
  ];
  for (const [key, name] of steps) {
    await page.keyboard.press(key);
    await drawn(page);
    await focused(find(page, "button", name));
  }
  await page.keyboard.press("Tab");
  await page.keyboard.press("Space");
  assert.deepEqual(await until(() => entries().one.alwaysAllow), ["echo"]);
});

test("the filter finds resources and prompts, and not states", async (t) => {
  const { page, editorAction } = await openWindow(t, { servers: { one: fake({ resources: true }) } });
  const filter = find(page, "searchbox", "Filter servers and tools");
  await see(page, "Running");
  await filter.fill("running");
  await see(page, "Nothing matches.");
  await filter.fill("README");
  await press(page, "Open resource readme");
  assert.equal((await editorAction()).params.uri, "fake://readme");
  await filter.fill("one greet");
  await find(page, "button", "greet").waitFor();
  assert.equal(await page.locator(".item").count(), 1);
});

test("a double click does what one click does", async (t) => {
  const home = newFolder();
  const journal = path.join(home, "journal");
  writeJson(path.join(home, ".cursor/mcp.json"), { mcpServers: { one: fake({ journal }) } });
  const { page, entries } = await openWindow(t, { home });
  // The second click comes only when the first has had all its effect.
  const doubleClick = async (control, effect) => {
    await control.click();
    await effect.waitFor();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await drawn(page);
  };
  await doubleClick(find(page, "button", "Import selected"), page.getByText("Running"));
  assert.deepEqual(entries(), { one: fake({ journal }) });
  await doubleClick(find(page, "button", "one"), find(page, "button", "echo"));
  await doubleClick(find(page, "switch", "Always allow echo"), page.getByText("Allowed", { exact: true }));
  for (const name of ["echo", "Try echo"]) await press(page, name);
  await doubleClick(find(page, "button", "Run echo"), find(page, "group", "Output"));
  await see(find(page, "group", "Result"), "Completed");
  assert.equal(seen(journal, "tools/call").length, 1);
  assert.equal(await page.getByRole("alert").count(), 0);
});
