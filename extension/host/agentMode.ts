// Offers the window's running sidecar to VS Code's own agent mode, as one MCP server.

import * as vscode from "vscode";
import type { GatewayParams } from "../shared/protocol";
import { newer } from "./newer";
import type { Sidecar } from "../client/sidecar";

/** VS Code puts this in every tool's name, which it cuts at 64 characters. */
const LABEL = "roo";

export function registerAgentMode(sidecar: Sidecar): vscode.Disposable {
  const { lm, McpHttpServerDefinition } = newer;
  if (!lm?.registerMcpServerDefinitionProvider || !McpHttpServerDefinition) throw new Error("it has no API for MCP servers");
  const changed = new vscode.EventEmitter<void>();
  const settings = () => vscode.workspace.getConfiguration("rooMcp.agentMode");
  const enabled = () => settings().get("enabled", false);
  const scripts = () => vscode.workspace.getConfiguration("rooMcp").get("scripts", false);
  const open = () => sidecar.request("gateway/open", { discovery: settings().get<GatewayParams["discovery"]>("discovery"), scripts: scripts() });

  return vscode.Disposable.from(
    lm.registerMcpServerDefinitionProvider("rooMcp.gateway", {
      onDidChangeMcpServerDefinitions: changed.event,
      async provideMcpServerDefinitions() {
        if (!enabled()) return [];
        const { url } = await open();
        // A new version makes VS Code drop its connection to the sidecar before this one.
        return [new McpHttpServerDefinition(LABEL, vscode.Uri.parse(url), {}, url)];
      },
      // VS Code stores what is provided, so the key is added only at the moment it connects.
      async resolveMcpServerDefinition({ version }) {
        if (!enabled()) return undefined;
        const { url, headers } = await open();
        return new McpHttpServerDefinition(LABEL, vscode.Uri.parse(url), headers, version);
      },
    }),
    sidecar.onDidStart(() => changed.fire()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (!change.affectsConfiguration("rooMcp.agentMode") && !change.affectsConfiguration("rooMcp.scripts")) return;
      // This fails only with the sidecar, whose gateway ends with it.
      if (!enabled()) sidecar.request("gateway/close", {}).catch(() => {});
      changed.fire();
    }),
    changed,
  );
}
