// Offers setup once, if there is an agent to set up.

import * as vscode from "vscode";
import type { Sidecar } from "../client/sidecar";

const OFFERED = "setupOffered";

export function offerSetupOnce(sidecar: Sidecar, memory: vscode.Memento): vscode.Disposable {
  // A sidecar that cannot start is reported elsewhere.
  if (!memory.get(OFFERED)) sidecar.request("webview/message", { type: "findMcpAgents" }).catch(() => {});
  return sidecar.on("webview/post", (post) => {
    if (post.type !== "mcpAgents" || memory.get(OFFERED)) return;
    const names = post.agents.filter(({ connected, problem }) => !connected && !problem).map(({ name }) => name);
    void memory.update(OFFERED, true);
    if (names.length > 0) void offer(names);
  });
}

async function offer(names: string[]): Promise<void> {
  const message = `Give ${new Intl.ListFormat("en").format(names)} one set of MCP servers and permissions? You see the plan first, and can undo it.`;
  if (await vscode.window.showInformationMessage(message, "Show the Plan")) await vscode.commands.executeCommand("rooMcp.setup");
}
