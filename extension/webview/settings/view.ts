// Chooses what this webview draws: one of the panes, or the page at its route.

import "@vscode-elements/elements/dist/vscode-progress-bar/index.js";
import { html, nothing, type TemplateResult } from "lit";
import type { Route } from "../../shared/messages";
import type { Overview } from "../../shared/protocol";
import { whenShown } from "../common/page";
import { activityPane } from "./activity";
import { addPage, enterAddPage } from "./addPage";
import { agentsPane } from "./agents";
import { launchKey, outage } from "./notices";
import { remember, restorePlace } from "./place";
import { errorOf } from "./requests";
import { moveAmongRows } from "./sections";
import { enterServerPage, serverPage } from "./serverPage";
import { serversPane } from "./servers";
import { settingsPage } from "./settingsPage";
import { planSetup, setupPage } from "./setupPage";
import { page, state, viewName, type Settings } from "./state";

export function view(): TemplateResult {
  const { overview, settings } = state;
  const loading = state.outage || errorOf(launchKey) ? nothing : html`<vscode-progress-bar indeterminate></vscode-progress-bar>`;
  const content = overview && settings ? [whenShown([], () => page.afterDraw(restorePlace)), body(overview, settings)] : loading;
  return html`<main class=${viewName === "page" ? "page" : "pane"} @keydown=${moveAmongRows}>
    ${viewName === "servers" || viewName === "page" ? outage() : nothing}${content}
  </main>`;
}

function body(overview: Overview, settings: Settings): unknown {
  switch (viewName) {
    case "servers":
      return serversPane(overview, settings);
    case "agents":
      return agentsPane();
    case "activity":
      return activityPane();
    case "page":
      return routed(state.place.route, overview, settings);
  }
}

function routed(route: Route | undefined, overview: Overview, settings: Settings): unknown {
  switch (route?.page) {
    case "server":
      return serverPage(route, overview);
    case "add":
      return addPage(route, overview);
    case "settings":
      return settingsPage(overview, settings);
    case "setup":
      return setupPage();
    default:
      return nothing;
  }
}

export function navigate(route: Route): void {
  remember({ route, scroll: 0, focus: "heading" });
  window.scrollTo(0, 0);
  if (route.page === "server") enterServerPage(route);
  if (route.page === "add") enterAddPage(route);
  if (route.page === "setup") planSetup();
  page.focus(state.place.focus ?? "heading");
}
