// Wires the extension together. It shows and forwards; the sidecar decides.

import * as vscode from "vscode";
import type { RooMcpApi } from "../api";
import { createApi } from "../client/api";
import { Approvals } from "../client/approvals";
import { Sidecar, type SidecarStatus } from "../client/sidecar";
import { registerAgentMode } from "./agentMode";
import { registerParticipant } from "./chat/participant";
import { registerCommands } from "./commands";
import { serveConfigFiles } from "./configFiles";
import { Documents } from "./documents";
import { offerSetupOnce } from "./firstRun";
import { whereSupported } from "./newer";
import { showError } from "./notify";
import { Focus } from "./prompts/focus";
import { createHandlers } from "./prompts/handlers";
import { PromptPanel } from "./prompts/panel";
import { PromptQueue } from "./prompts/queue";
import { followSettings, launchSettings, putOnTerminalPath } from "./settings";
import { showStatus } from "./status";
import { Views } from "./views/views";

let stop: (() => Promise<void>) | undefined;

export function activate({ extensionPath, extensionUri, environmentVariableCollection, globalState, workspaceState, subscriptions }: vscode.ExtensionContext): RooMcpApi {
  const log = vscode.window.createOutputChannel("Roo MCP", { log: true });
  const queue = new PromptQueue();
  const approvals = new Approvals((request, token) => queue.ask("approval", request, token));
  const sidecar = new Sidecar({
    launch: () => launchSettings(extensionPath),
    handlers: createHandlers(queue, approvals),
    log: (line) => log.info(line),
  });
  const api = createApi(sidecar, approvals);
  const documents = new Documents(sidecar, workspaceState);
  const focus = new Focus();
  const views = new Views(extensionUri, sidecar, documents, focus);
  const panel = new PromptPanel(extensionUri, queue, focus);
  const failures = sidecar.onDidChangeStatus(reportFailure);

  subscriptions.push(
    documents,
    panel,
    views,
    registerCommands(sidecar, views, panel, log),
    followSettings(sidecar),
    serveConfigFiles(sidecar),
    showStatus(sidecar, queue),
    offerSetupOnce(sidecar, globalState),
    whereSupported(log, "@mcp", () => registerParticipant(api, sidecar, extensionUri, focus, workspaceState)),
    whereSupported(log, "Agent mode", () => registerAgentMode(sidecar)),
  );
  putOnTerminalPath(extensionPath, environmentVariableCollection);
  // Subscriptions are disposed without waiting for deactivate, and the log is needed until then.
  stop = async () => {
    failures.dispose();
    await sidecar.stop();
  };
  return api;
}

export async function deactivate(): Promise<void> {
  await stop?.();
}

function reportFailure({ state, message = "" }: SidecarStatus): void {
  if (state !== "failed") return;
  void showError(message, {
    Restart: ["rooMcp.restartSidecar"],
    "Show Log": ["rooMcp.showLog"],
    "Open Settings": ["workbench.action.openSettings", "rooMcp."],
  });
}
