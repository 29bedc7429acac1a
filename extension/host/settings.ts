// Tells the sidecar of the editor's settings, folders and trust.

import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import * as vscode from "vscode";
import type { InitializeParams, Workspace } from "../shared/protocol";
import type { Sidecar } from "../client/sidecar";

export function launchSettings(extensionPath: string): { binary: string; params: InitializeParams } {
  return {
    binary: pathSetting("sidecarPath") ?? join(extensionPath, "bin", process.platform === "win32" ? "roo-mcp-sidecar.exe" : "roo-mcp-sidecar"),
    params: { ...workspace(), agent: "editor", globalConfigPath: pathSetting("globalConfigPath"), capabilities: { elicitation: true, secrets: true, approvals: true, executionStatus: false } },
  };
}

/** Advice may name a command of the binary. One that the user has installed comes first. */
export function putOnTerminalPath(extensionPath: string, terminals: vscode.EnvironmentVariableCollection): void {
  terminals.description = "Adds the `roo-mcp-sidecar` command.";
  // A login shell may set PATH anew.
  terminals.append("PATH", delimiter + join(extensionPath, "bin"), { applyAtProcessCreation: true, applyAtShellIntegration: true });
}

export function followSettings(sidecar: Sidecar): vscode.Disposable {
  // This fails only with the sidecar, and the next one is told at its start.
  const update = () => sidecar.request("workspace/update", workspace()).catch(() => {});
  return vscode.Disposable.from(
    vscode.workspace.onDidChangeWorkspaceFolders(update),
    vscode.workspace.onDidGrantWorkspaceTrust(update),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("rooMcp.sidecarPath") || change.affectsConfiguration("rooMcp.globalConfigPath")) sidecar.restart();
      else if (change.affectsConfiguration("http.proxy") || change.affectsConfiguration("http.noProxy")) void update();
    }),
  );
}

function workspace(): Workspace {
  const folders = vscode.workspace.workspaceFolders ?? [];
  const http = vscode.workspace.getConfiguration("http");
  return {
    workspaceFolders: folders.filter(({ uri }) => uri.scheme === "file").map(({ uri }) => uri.fsPath),
    workspaceTrusted: vscode.workspace.isTrusted,
    proxy: http.get("proxy", ""),
    noProxy: http.get<string[]>("noProxy", []),
  };
}

function pathSetting(name: string): string | undefined {
  const value = vscode.workspace.getConfiguration("rooMcp").get<string>(name);
  if (!value) return undefined;
  const path = value.replace(/^~(?=[/\\])/, () => homedir());
  if (!isAbsolute(path)) throw new Error(`The setting rooMcp.${name} must be an absolute path, and is "${value}".`);
  return path;
}
