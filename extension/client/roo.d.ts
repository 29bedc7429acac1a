// The types of roo-mcp-sidecar/roo, which hub.js implements. See docs/embedding.md.

import type { ConnectOptions } from "./client";

export type Source = "global" | "project";

export interface McpTool {
  name: string;
  description?: string;
  inputSchema?: object;
  /** True only if the sidecar would run every call of it without a prompt. */
  alwaysAllow: boolean;
  enabledForPrompt: boolean;
}

export interface McpServer {
  name: string;
  config: string;
  status: "connected" | "connecting" | "disconnected";
  error: string;
  errorHistory: { message: string; timestamp: number; level: "error" | "warn" | "info" }[];
  tools: McpTool[];
  resources: { uri: string; name: string; mimeType?: string; description?: string }[];
  resourceTemplates: { uriTemplate: string; name: string; mimeType?: string; description?: string }[];
  disabled: boolean;
  timeout: number;
  source: Source;
  projectPath?: string;
  instructions?: string;
}

export interface ResourceContents {
  uri: string;
  mimeType?: string;
  text?: string;
  blob?: string;
}

export type Content =
  | { type: "text"; text: string }
  | { type: "image"; data: string; mimeType: string }
  | { type: "audio"; data: string; mimeType: string }
  | { type: "resource"; resource: ResourceContents };

export interface McpToolCallResponse {
  content: Content[];
  isError?: boolean;
}

export interface McpHubOptions extends ConnectOptions {
  /** Sends a message to Roo's webview. */
  postMessage?: (message: { type: "mcpServers"; mcpServers: McpServer[] }) => unknown;
}

/** The public methods of Roo Code's class of this name, served by a sidecar. */
export class McpHub {
  constructor(options?: McpHubOptions);

  readonly isConnecting: boolean;
  /** Resolves once each server has started, failed or come to wait for the user. */
  waitUntilReady(): Promise<void>;

  /** The enabled servers, one for each name. */
  getServers(): McpServer[];
  getAllServers(): McpServer[];
  findServerNameBySanitizedName(name: string): string | null;
  getMcpSettingsFilePath(): Promise<string>;

  /** Call it after asking the user, unless the tool has `alwaysAllow`. A denial is a result with `isError`. */
  callTool(serverName: string, toolName: string, args?: Record<string, unknown>, source?: Source): Promise<McpToolCallResponse>;
  readResource(serverName: string, uri: string, source?: Source): Promise<{ contents: ResourceContents[] }>;

  restartConnection(serverName: string, source?: Source): Promise<void>;
  refreshAllConnections(): Promise<void>;
  toggleServerDisabled(serverName: string, disabled: boolean, source?: Source): Promise<void>;
  updateServerTimeout(serverName: string, timeout: number, source?: Source): Promise<void>;
  deleteServer(serverName: string, source?: Source): Promise<void>;
  toggleToolAlwaysAllow(serverName: string, source: Source, toolName: string, shouldAllow: boolean): Promise<void>;
  toggleToolEnabledForPrompt(serverName: string, source: Source, toolName: string, isEnabled: boolean): Promise<void>;
  /** Holds for this hub alone, and is not saved. */
  handleMcpEnabledChange(enabled: boolean): Promise<void>;

  registerClient(): void;
  /** Disposes of the hub when its last client has gone. */
  unregisterClient(): Promise<void>;
  dispose(): Promise<void>;
}
