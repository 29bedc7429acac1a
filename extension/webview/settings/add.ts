// Adds a server from a command line, a URL or pasted JSON. The sidecar tells which it is.

import { html, nothing, type TemplateResult } from "lit";
import type { Overview, ServerRef } from "../../shared/protocol";
import { button, field, select, textArea, textField, labelledCheckbox, type Input } from "../common/controls";
import { baseName } from "../common/words";
import { bind, bindCheckbox, typedIn } from "./place";
import { errorAt, isBusy, send } from "./requests";

export function addForm(done: () => void, overview: Overview): TemplateResult {
  const destination = (): ServerRef => destinationOf("add", "add", overview);
  const moveKeys = (): Input<boolean> => bindCheckbox("add", "keys", "Move any keys to the secret store, out of the project's file", true);
  const add = async (): Promise<void> => {
    if (isBusy("add")) return;
    if (await send("add", { type: "addMcpServer", text: typedIn("add", "text"), moveKeys: moveKeys().value, ...destination() })) done();
  };
  const submit = (): void => void add();
  const label = "Command, URL or JSON";
  return html`${field(label, textArea({ key: "add text", label, code: true, placeholder: "npx -y @modelcontextprotocol/server-memory", ...bind("add", "text") }))}
    ${destinationFields("add", "add", overview, submit, "Optional")} ${destination().projectPath ? labelledCheckbox(moveKeys()) : nothing} ${errorAt("add")}
    <div class="buttons">${button({ key: "add", label: "Add", text: isBusy("add") ? "Adding…" : "Add", disabled: isBusy("add"), press: submit })}</div>`;
}

/** The name of a new entry, and its file. */
export function destinationFields(form: string, key: string, { workspaceFolders }: Overview, submit: () => void, placeholder: string): TemplateResult {
  const files = [{ value: "", title: "Global: all workspaces" }, ...workspaceFolders.map((path) => ({ value: path, title: `Project: ${baseName(path)}` }))];
  const entry = (label: string) => ({ key: `${key} ${label}`, label, ...bind(form, `${key} ${label}`) });
  return html`${field("Name", textField({ ...entry("Name"), placeholder, submit }))} ${files.length > 1 ? field("Save in", select(entry("Save in"), files)) : nothing}`;
}

export function destinationOf(form: string, key: string, { workspaceFolders }: Overview): ServerRef {
  const projectPath = workspaceFolders.find((path) => path === typedIn(form, `${key} Save in`));
  return { serverName: typedIn(form, `${key} Name`), source: projectPath ? "project" : "global", projectPath };
}
