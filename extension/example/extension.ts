// A second extension that uses Roo MCP's API. The user stands in for the model.

import * as vscode from "vscode";
import type { CallOptions, RooMcpApi } from "../api";

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const mcp = await vscode.extensions.getExtension<RooMcpApi>("roo-mcp-sidecar.roo-mcp-sidecar")!.activate();
  context.subscriptions.push(
    vscode.commands.registerCommand("example.call", () => callTool(mcp)),
    vscode.commands.registerCommand("example.callAskingHere", () => callTool(mcp, askHere)),
  );
}

async function callTool(mcp: RooMcpApi, askApproval?: CallOptions["askApproval"]): Promise<void> {
  const definitions = await mcp.definitions({ format: "anthropic", waitMs: 10_000 });
  const tools = definitions.tools as { name: string }[];
  const name = await vscode.window.showQuickPick(
    tools.map((tool) => tool.name),
    { placeHolder: "Tool" },
  );
  const args = name && (await vscode.window.showInputBox({ placeHolder: "Arguments, as JSON" }));
  if (!name || args === undefined) return;

  const result = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: "Calling a tool", cancellable: true },
    (_, token) => mcp.call({ name, arguments: args }, { token, askApproval }),
  );
  await vscode.window.showInformationMessage(result.status, { modal: true, detail: result.summary ?? result.text });
}

const askHere: CallOptions["askApproval"] = async (prompt, token) => {
  const choice = await vscode.window.showQuickPick(
    [{ label: "Deny" }, { label: "Allow", detail: prompt.formattedArguments }],
    { title: `${prompt.serverName}: ${prompt.toolName ?? prompt.uri}`, placeHolder: prompt.reason, ignoreFocusOut: true },
    token,
  );
  return { approved: choice?.label === "Allow" };
};
