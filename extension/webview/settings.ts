// The settings view. It shows what the sidecar posts and forwards what the user does.

import "./settings.css";
import type { ToView } from "../shared/messages";
import { updateCalls } from "./settings/calls";
import { appendLog } from "./settings/log";
import { launchKey } from "./settings/notices";
import { showListings } from "./settings/registry";
import { forgetErrorsAbout, send, settle } from "./settings/requests";
import { page, state } from "./settings/state";
import { reveal, view } from "./settings/view";

function launch(): void {
  void send(launchKey, { type: "webviewDidLaunch" });
}

function receive(message: ToView): void {
  switch (message.type) {
    case "state":
      return page.update({ settings: message.state });
    case "mcpServers":
      for (const { path } of state.overview?.problems ?? []) {
        if (!message.overview.problems.some((problem) => problem.path === path)) forgetErrorsAbout(path);
      }
      return page.update({ servers: message.mcpServers, overview: message.overview });
    case "mcpCalls":
      return updateCalls(message);
    case "mcpImports":
      return page.update({ imports: message.sources });
    case "mcpRegistry":
      return showListings(message);
    case "mcpUpdates":
      return page.update({ updates: message.updates });
    case "logged":
      return appendLog(message);
    case "sidecar":
      if (message.state !== "running") return page.update({ outage: message });
      page.update({ outage: undefined, sidecarStarts: state.sidecarStarts + 1 });
      return launch();
    case "reveal":
      return reveal(message.section);
    case "reply":
      return settle(message);
  }
}

window.addEventListener("message", ({ data }: MessageEvent<ToView>) => receive(data));

page.mount(view);
launch();
