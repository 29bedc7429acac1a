// Messages to the user that may quote a server or a config file.

import * as vscode from "vscode";

/** Notifications turn [label](command:…) into a link that runs the command. */
function plain(text: string): string {
  return text.replaceAll("](", "] (");
}

/** Shows an error with a button for each remedy, given as a label and a command with its arguments. */
export async function showError(message: string, remedies: Record<string, [string, ...unknown[]]> = {}): Promise<void> {
  const chosen = await vscode.window.showErrorMessage(plain(`Roo MCP: ${message}`), ...Object.keys(remedies));
  const remedy = chosen && remedies[chosen];
  if (remedy) await vscode.commands.executeCommand(...remedy);
}
