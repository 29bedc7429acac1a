// Adds a server from a command line, a URL or pasted JSON. The sidecar tells which it is.

import { html, nothing, type TemplateResult } from "lit";
import type { Overview } from "../../shared/protocol";
import { button, field, select, textArea, textField } from "../common/controls";
import { baseName } from "../common/words";
import { bind, setOpen, typedIn } from "./place";
import { errorAt, isBusy, send } from "./requests";

export function addForm({ workspaceFolders }: Overview, done: () => void): TemplateResult {
  const [text, name, folder] = [bind("add", "text"), bind("add", "name"), bind("add", "folder")];
  const projectPath = workspaceFolders.find((path) => path === folder.value);
  const destinations = [
    { value: "", title: "Global: all workspaces" },
    ...workspaceFolders.map((path) => ({ value: path, title: `Project: ${baseName(path)}` })),
  ];
  const add = async (): Promise<void> => {
    if (isBusy("add")) return;
    setOpen("add", true); // An error must stay in sight even if the first server has appeared.
    const source = projectPath ? "project" : "global";
    if (await send("add", { type: "addMcpServer", text: typedIn("add", "text"), serverName: typedIn("add", "name"), source, projectPath })) done();
  };
  const submit = (): void => void add();
  return html`${field(
    "Command, URL or JSON",
    textArea({ key: "add text", label: "Command, URL or JSON", code: true, placeholder: "npx -y @modelcontextprotocol/server-memory", ...text }),
  )}
    ${field("Name", textField({ key: "add name", label: "Name", placeholder: "Optional", submit, ...name }))}
    ${workspaceFolders.length > 0 ? field("Save in", select({ key: "add folder", label: "Save in", ...folder }, destinations)) : nothing} ${errorAt("add")}
    <div class="buttons">${button({ key: "add", label: "Add", text: isBusy("add") ? "Adding…" : "Add", disabled: isBusy("add"), press: submit })}</div>`;
}
