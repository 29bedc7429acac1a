// The settings view. It shows what the sidecar posts and forwards what the user does.

import "./settings.css";
import type { ToView } from "../shared/messages";
import { mount, redraw } from "./common/page";
import { forgetImports } from "./settings/import";
import { appendLog, forgetLogs } from "./settings/log";
import { restorePlace } from "./settings/memory";
import { model, updateCalls } from "./settings/model";
import { forgetErrorsAbout, send, settle } from "./settings/requests";
import { launchKey } from "./settings/notices";
import { reveal, view } from "./settings/view";

function launch(): void {
  void send(launchKey, { type: "webviewDidLaunch" });
}

/** Reports whether the page may look different now. */
function receive(message: ToView): boolean {
  switch (message.type) {
    case "state":
      model.settings = message.state;
      return true;
    case "mcpServers":
      for (const { path } of model.overview?.problems ?? []) {
        if (!message.overview.problems.some((problem) => problem.path === path)) forgetErrorsAbout(path);
      }
      model.servers = message.mcpServers;
      model.overview = message.overview;
      return true;
    case "mcpCalls":
      updateCalls(message);
      return true;
    case "mcpImports":
      model.imports = message.sources;
      return true;
    case "logged":
      return appendLog(message);
    case "sidecar":
      model.outage = message.state === "running" ? undefined : message;
      if (message.state === "running") {
        forgetLogs();
        forgetImports();
        launch();
      }
      return true;
    case "reveal":
      reveal(message.section);
      return true;
    case "reply":
      settle(message);
      return false;
    default:
      return false;
  }
}

window.addEventListener("message", ({ data }: MessageEvent<ToView>) => {
  if (receive(data)) redraw(model.overview && model.settings ? restorePlace : undefined);
});

mount(view);
launch();
