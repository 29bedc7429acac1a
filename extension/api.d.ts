// The API of the Roo MCP extension and of roo-mcp-sidecar/client. A member that has been released keeps working.

import type { HostRequests, McpServer, Notifications, Requests } from "./shared/protocol";

export type Params<Method extends keyof Requests> = Requests[Method]["params"];
export type Result<Method extends keyof Requests> = Requests[Method]["result"];

/** The same shape as VS Code's. */
export type Event<T> = (
  listener: (event: T) => unknown,
  thisArgs?: unknown,
  disposables?: { dispose(): unknown }[],
) => { dispose(): void };

/** The same shape as VS Code's. */
export interface CancellationToken {
  readonly isCancellationRequested: boolean;
  readonly onCancellationRequested: Event<unknown>;
}

/** Shows an approval prompt. Throwing denies the call. The token says when to close the prompt. */
export type AskApproval = (
  request: HostRequests["askApproval"]["params"],
  token: CancellationToken,
) => HostRequests["askApproval"]["result"] | PromiseLike<HostRequests["askApproval"]["result"]>;

export interface CallOptions {
  /** Withdraws the prompt or cancels the call. It ends with the status "error" and, from `call`, with `cancelled`. */
  token?: CancellationToken;
  /** Does the same as `token`. */
  signal?: AbortSignal;
  /** Shows this call's approval prompt, in place of the extension's panel or the client's handler. */
  askApproval?: AskApproval;
  onProgress?: (progress: Notifications["tools/progress"]) => void;
}

/** Every method rejects, with the reason, if the sidecar cannot run or dies meanwhile. */
export interface RooMcpApi {
  readonly apiVersion: 1;

  /** The tools to offer a model, in its provider's format. */
  definitions(params?: Params<"tools/definitions">, token?: CancellationToken): Promise<Result<"tools/definitions">>;
  /** The MCP part of a system prompt. */
  systemPrompt(params?: Params<"prompt/system">, token?: CancellationToken): Promise<string>;
  search(params: Params<"tools/search">, token?: CancellationToken): Promise<Result<"tools/search">>;

  /**
   * Runs what a model emitted, through approval. A denial, a mistake or a
   * failed tool is a result. Pass `arguments` as the model's own JSON text to
   * keep numbers that JavaScript would round.
   */
  call(params: Params<"tools/call">, options?: CallOptions): Promise<Result<"tools/call">>;
  /** Shows a call that the model is still writing. It runs nothing. */
  preview(params: Params<"tools/preview">): Promise<Result<"tools/preview">>;
  /** Finds the calls in the reply of a model that has no native tools. */
  parse(text: string): Promise<Result<"tools/parse">>;
  /** Forgets a task's mistakes and the approvals given for it. */
  endTask(taskId: string): Promise<void>;

  servers(params?: Params<"servers/list">, token?: CancellationToken): Promise<Result<"servers/list">>;
  prompts(params?: Params<"prompts/list">, token?: CancellationToken): Promise<Result<"prompts/list">>;
  getPrompt(params: Params<"prompts/get">, token?: CancellationToken): Promise<Result<"prompts/get">>;
  complete(params: Params<"completion/complete">, token?: CancellationToken): Promise<Result<"completion/complete">>;
  resources(params?: Params<"resources/list">, token?: CancellationToken): Promise<Result<"resources/list">>;
  /** Goes through approval, as `call` does. */
  readResource(params: Params<"resources/read">, options?: CallOptions): Promise<Result<"resources/read">>;
  /**
   * Calls the listener whenever the resource may have changed, until the result
   * is disposed. It outlasts restarts of the server and of the sidecar, and
   * rejects if the server cannot report changes.
   */
  subscribe(resource: Params<"resources/subscribe">, listener: () => void): Promise<{ dispose(): void }>;

  /** `definitions` or `systemPrompt` may now answer differently. */
  readonly onDidChangeTools: Event<void>;
  readonly onDidChangeServers: Event<McpServer[]>;
}
