// The panes of the side bar and the page that they open. Each shows what the sidecar posts and forwards what the user does.

import "./settings.css";
import type { ToView } from "../shared/messages";
import type { ServersPost } from "../shared/protocol";
import { appendActivity } from "./settings/activity";
import { updateCalls } from "./settings/calls";
import { appendLog } from "./settings/log";
import { launchKey } from "./settings/notices";
import { forgetRemovedServers } from "./settings/place";
import { showListings } from "./settings/registry";
import { forgetErrorsAbout, send, settle } from "./settings/requests";
import { page, state } from "./settings/state";
import { navigate, view } from "./settings/view";

function launch(): void {
  void send(launchKey, { type: "webviewDidLaunch" });
}

function showServers({ mcpServers: servers, overview }: ServersPost): void {
  for (const { path } of state.overview?.problems ?? []) {
    if (!overview.problems.some((problem) => problem.path === path)) forgetErrorsAbout(path);
  }
  page.update({ servers, overview });
  if (overview.problems.length === 0) forgetRemovedServers();
}

function receive(message: ToView): void {
  switch (message.type) {
    case "state":
      return page.update({ settings: message.state });
    case "mcpServers":
      return showServers(message);
    case "mcpCalls":
      return updateCalls(message);
    case "interrupted":
      return page.update({ interrupted: message.calls });
    case "mcpImports":
      return page.update({ imports: message.sources });
    case "mcpRegistry":
      return showListings(message);
    case "mcpUpdates":
      return page.update({ updates: message.updates });
    case "mcpAgents":
      return page.update({ agents: message.agents });
    case "mcpSetup":
      return page.update({ setup: message });
    case "mcpSecrets":
      return page.update({ secretNames: message.names });
    case "mcpActivity":
      return appendActivity(message);
    case "logged":
      return appendLog(message);
    case "sidecar":
      if (message.state !== "running") return page.update({ outage: message });
      page.update({ outage: undefined, sidecarStarts: state.sidecarStarts + 1 });
      return launch();
    case "navigate":
      return navigate(message.route);
    case "reply":
      return settle(message);
  }
}

window.addEventListener("message", ({ data }: MessageEvent<ToView>) => receive(data));

page.mount(view);
launch();
