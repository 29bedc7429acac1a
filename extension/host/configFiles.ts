// Opens config files for the sidecar, and underlines what it finds wrong in them.

import * as vscode from "vscode";
import type { Diagnostic, FileLocation } from "../shared/protocol";
import { messageOf } from "./errors";
import { showError } from "./notify";
import type { Sidecar } from "../client/sidecar";

/** The editor cuts a range off at the end of its line. */
const END_OF_LINE = 1 << 20;

export function serveConfigFiles(sidecar: Sidecar): vscode.Disposable {
  const collection = vscode.languages.createDiagnosticCollection("rooMcp");
  return vscode.Disposable.from(
    sidecar.on("webview/post", (post) => {
      if (post.type !== "mcpServers") return;
      collection.clear();
      collection.set(post.overview.diagnostics.map((found) => [vscode.Uri.file(found.path), [underline(found)]]));
    }),
    sidecar.on("openFile", (file) => void openFile(file).catch((error) => showError(messageOf(error)))),
    collection,
  );
}

function underline({ line = 1, column = 1, message, severity }: Diagnostic): vscode.Diagnostic {
  const range = new vscode.Range(line - 1, column - 1, line - 1, END_OF_LINE);
  const diagnostic = new vscode.Diagnostic(range, message, vscode.DiagnosticSeverity[severity === "error" ? "Error" : "Warning"]);
  diagnostic.source = "Roo MCP";
  return diagnostic;
}

/** Without a line, the file opens in the editor for its type, such as the image preview. */
export async function openFile({ path, line }: FileLocation): Promise<void> {
  const selection = line ? new vscode.Range(line - 1, 0, line - 1, 0) : undefined;
  await vscode.commands.executeCommand("vscode.open", vscode.Uri.file(path), { selection, preview: false });
}
