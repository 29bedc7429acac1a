// Copies servers from other clients' config files, after showing what each would run.

import { html, nothing, type TemplateResult } from "lit";
import type { ImportServer, ImportSource } from "../../shared/protocol";
import { button, checkbox, textField, labelledCheckbox, type Input } from "../common/controls";
import { whenShown } from "../common/page";
import { errorText, prose } from "../common/texts";
import { count, spellOut } from "../common/words";
import { bind, bindCheckbox, typedIn } from "./place";
import { attempt, errorAt, isBusy, request, send } from "./requests";
import { page, state } from "./state";

export function findImports(): void {
  const path = typedIn("import", "file").trim();
  page.update({ imports: undefined, importPath: path });
  void send("find imports", { type: "findMcpImports", path });
}

function choice(server: ImportServer, client = ""): Input<boolean> {
  return bindCheckbox("import", server.id, `Import ${server.name} from ${client}`, true);
}

export function importForm(done: () => void): TemplateResult {
  const sources = (state.imports ?? []).filter((source) => source.problem ?? source.servers.length > 0);
  return html`${whenShown([state.sidecarStarts], findImports)} ${isBusy("find imports") ? html`<p class="muted">Looking…</p>` : nothing}
  ${state.imports && sources.length === 0 ? html`<p class="muted">No servers were found in ${state.importPath ? "that file" : "other clients' settings"}.</p>` : nothing}
  ${sources.map(sourceGroup)} ${importButton(sources, done)} ${errorAt("import")} ${errorAt("find imports")}
    <div class="toolbar">
      ${textField({ key: "import file", label: "Path of a config file", placeholder: "Or the path of a config file", submit: findImports, ...bind("import", "file") })}
      ${button({ key: "find imports", label: "Look", secondary: true, press: findImports })}
      ${button({ key: "pick file", label: "Browse…", secondary: true, press: () => void attempt("import", pickFile()) })}
    </div>`;
}

async function pickFile(): Promise<void> {
  const { path } = await request("pickFile", {});
  if (!path) return;
  bind("import", "file").change(path);
  findImports();
}

function sourceGroup({ client, path, problem, servers }: ImportSource): TemplateResult {
  return html`<div class="stack tight" role="group" aria-label=${client}>
    <div><strong>${client}</strong><p class="muted small one-line" title=${path}>${path}</p></div>
    ${errorText(problem)} ${servers.map((server) => candidate(server, client))}
  </div>`;
}

function candidate(server: ImportServer, client: string): TemplateResult {
  if (server.skip) return html`<div class="skipped muted">${server.name}${prose(server.skip, "small")}</div>`;
  return html`<label class="choice" title="To be saved in ${server.destination}">
    ${checkbox(choice(server, client))}
    <div>
      ${server.name}${server.originalName ? html` <span class="muted small">renamed from ${server.originalName}</span>` : nothing}
      <p class="muted small"><code>${spellOut(server.target)}</code></p>
      ${server.alwaysAllow?.length ? prose(`Always allowed there: ${server.alwaysAllow.join(", ")}`, "muted small") : nothing}
      ${server.keys?.length ? prose(`Holds a key in ${server.keys.join(", ")}`, "muted small") : nothing}
      ${server.notes?.map((note) => prose(note, "muted small"))}
    </div>
  </label>`;
}

function importButton(sources: ImportSource[], done: () => void): unknown {
  const importable = sources.flatMap((source) => source.servers).filter((server) => !server.skip);
  if (importable.length === 0) return nothing;
  const chosen = (): ImportServer[] => importable.filter((server) => choice(server).value);
  const copyLists = (): Input<boolean> => bindCheckbox("import", "lists", "Also copy their always-allow lists", false);
  const moveKeys = (): Input<boolean> => bindCheckbox("import", "keys", "Move their keys to the secret store, out of the project's file", true);
  const run = async (): Promise<void> => {
    if (isBusy("import")) return;
    const ids = chosen().map((server) => server.id);
    if (await send("import", { type: "importMcpServers", path: state.importPath, ids, alwaysAllow: copyLists().value, moveKeys: moveKeys().value })) done();
  };
  const { length } = chosen();
  return html`${chosen().some((server) => server.alwaysAllow?.length) ? labelledCheckbox(copyLists()) : nothing}
    ${chosen().some((server) => server.keys?.length) ? labelledCheckbox(moveKeys()) : nothing}
    <div class="buttons">
      ${button({ key: "import", label: "Import selected", disabled: length === 0 || isBusy("import"), press: () => void run() })}
      <span class="muted">${count(length, "server")}</span>
    </div>`;
}
