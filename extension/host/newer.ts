// What VS Code has gained since the version in `engines`, whose types the rest is compiled against.

import * as vscode from "vscode";
import { messageOf } from "./errors";

interface McpServerDefinition {
  version?: string;
}

interface McpServerDefinitionProvider {
  onDidChangeMcpServerDefinitions: vscode.Event<void>;
  provideMcpServerDefinitions(): Promise<McpServerDefinition[]>;
  resolveMcpServerDefinition(server: McpServerDefinition): Promise<McpServerDefinition | undefined>;
}

export const newer = vscode as {
  /** Since 1.101. */
  lm?: { registerMcpServerDefinitionProvider?(id: string, provider: McpServerDefinitionProvider): vscode.Disposable };
  McpHttpServerDefinition?: new (label: string, uri: vscode.Uri, headers: Record<string, string>, version?: string) => McpServerDefinition;
  /** Since 1.106. */
  LanguageModelDataPart?: { image?: (data: Uint8Array, mimeType: string) => unknown };
};

/** The field is not yet promised, so only a plain "no" counts. */
export function refusesImages(model: vscode.LanguageModelChat): boolean {
  return (model as { capabilities?: { supportsImageToText?: boolean } }).capabilities?.supportsImageToText === false;
}

/** Editors built on VS Code leave out its chat and agent APIs, or let them throw. That must cost only the one feature. */
export function whereSupported(log: vscode.LogOutputChannel, feature: string, register: () => vscode.Disposable): vscode.Disposable {
  try {
    return register();
  } catch (error) {
    log.info(`${feature} is not available in this editor: ${messageOf(error)}`);
    return vscode.Disposable.from();
  }
}
