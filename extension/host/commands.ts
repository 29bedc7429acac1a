// The palette's commands.

import * as vscode from "vscode";
import type { ViewMessage } from "../shared/protocol";
import { messageOf } from "./errors";
import { showError } from "./notify";
import type { QuestionPanel } from "./questions/panel";
import type { Sidecar } from "./sidecar/sidecar";
import type { ServersView } from "./view";

export function registerCommands(sidecar: Sidecar, view: ServersView, panel: QuestionPanel, log: vscode.OutputChannel): vscode.Disposable {
  const send = (message: ViewMessage) => sidecar.request("webview/message", message);

  async function openProjectConfig() {
    const folders = vscode.workspace.workspaceFolders ?? [];
    const folder = folders.length === 1 ? folders[0] : await vscode.window.showWorkspaceFolderPick();
    if (folder) await send({ type: "openProjectMcpSettings", projectPath: folder.uri.fsPath });
  }

  async function restartServer() {
    const { mcpServers } = await sidecar.request("servers/list", {});
    const choices = mcpServers
      .filter(({ actions, remedy }) => remedy === "restart" || actions.includes("restart"))
      .map((server) => ({ server, label: server.name, description: server.stateText, detail: server.projectPath }));
    const server = (await vscode.window.showQuickPick(choices, { placeHolder: "The server to restart" }))?.server;
    if (server) await send({ type: "restartMcpServer", serverName: server.name, source: server.source, projectPath: server.projectPath });
  }

  const commands: Record<string, () => unknown> = {
    showServers: () => view.reveal(),
    addServer: () => view.reveal("add"),
    importServers: () => view.reveal("import"),
    openGlobalConfig: () => send({ type: "openMcpSettings" }),
    openProjectConfig,
    restartServer,
    refreshServers: () => send({ type: "refreshAllMcpServers" }),
    showQuestion: () => panel.focus(),
    showLog: () => log.show(),
    restartSidecar: () => sidecar.restart(),
  };
  return vscode.Disposable.from(
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`rooMcp.${name}`, async () => {
        try {
          await run();
        } catch (error) {
          void showError(messageOf(error));
        }
      }),
    ),
  );
}
