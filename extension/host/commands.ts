// The commands of the palette, and of the chat's buttons.

import * as vscode from "vscode";
import type { McpServer, ServerRef, ViewMessage } from "../shared/protocol";
import { messageOf } from "./errors";
import { showError } from "./notify";
import type { PromptPanel } from "./prompts/panel";
import type { Sidecar } from "../client/sidecar";
import type { Views } from "./views/views";

export function registerCommands(sidecar: Sidecar, views: Views, panel: PromptPanel, log: vscode.OutputChannel): vscode.Disposable {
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
    if (server) await send({ type: "restartMcpServer", text: server.name, source: server.source, projectPath: server.projectPath });
  }

  function applyRemedy(remedy: McpServer["remedy"], { serverName, source, projectPath }: ServerRef) {
    if (remedy === "trust") return vscode.commands.executeCommand("workbench.trust.manage");
    if (remedy !== "login") panel.focus(); // its prompt may be waiting already
    const type = remedy === "login" ? "loginMcpServer" : remedy === "secret" ? "askMcpSecret" : "consentMcpServer";
    return send({ type, serverName, source, projectPath });
  }

  const commands: Record<string, (...args: never[]) => unknown> = {
    applyRemedy,
    showServers: () => vscode.commands.executeCommand("rooMcp.servers.focus"),
    setup: () => views.open({ page: "setup" }),
    refreshAgents: () => send({ type: "findMcpAgents" }),
    addServer: () => views.open({ page: "add", tab: "command" }),
    importServers: () => views.open({ page: "add", tab: "import" }),
    browseRegistry: () => views.open({ page: "add", tab: "registry" }),
    openSettings: () => views.open({ page: "settings" }),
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
      vscode.commands.registerCommand(`rooMcp.${name}`, async (...args: never[]) => {
        try {
          await run(...args);
        } catch (error) {
          void showError(messageOf(error));
        }
      }),
    ),
  );
}
