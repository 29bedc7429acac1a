// The page with the three ways to add a server.

import { html, type TemplateResult } from "lit";
import type { Route } from "../../shared/messages";
import type { Overview } from "../../shared/protocol";
import { addForm } from "./add";
import { findImports, importForm } from "./import";
import { discard, remember } from "./place";
import { registryForm } from "./registry";
import { attempt, request } from "./requests";
import { pageTitle, tabs } from "./sections";

type AddRoute = Extract<Route, { page: "add" }>;

const ways = {
  command: { title: "Command or URL", form: "add", firstControl: "add text", draw: addForm },
  import: { title: "Import", form: "import", firstControl: "heading", draw: importForm },
  registry: { title: "Registry", form: "registry", firstControl: "registry words", draw: registryForm },
};

export function enterAddPage({ tab = "command" }: AddRoute): void {
  remember({ focus: ways[tab].firstControl });
  if (tab === "import") findImports();
}

export function addPage(route: AddRoute, overview: Overview): TemplateResult {
  const { tab = "command" } = route;
  const { form, draw } = ways[tab];
  const done = (): void => {
    discard(form);
    void attempt(form, request("closePage", {}));
  };
  const options = (["command", "import", "registry"] as const).map((value) => ({ value, title: ways[value].title }));
  return html`${pageTitle("add", "Add a server")}
  ${tabs({ key: "ways", label: "Ways to add a server", value: tab, change: (tab) => remember({ route: { ...route, tab } }) }, options, html`<div class="form stack">${draw(done, overview)}</div>`)}`;
}
