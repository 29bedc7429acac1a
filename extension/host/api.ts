// The exported API. The chat participant uses it too.

import { randomUUID } from "node:crypto";
import { Emitter, type Disposable } from "vscode-jsonrpc/node";
import type { CallOptions, Params, Result, RooMcpApi } from "../api";
import type { McpServer } from "../shared/protocol";
import type { Approvals } from "./approvals";
import { Cancelled, type Sidecar } from "./sidecar/sidecar";

export function createApi(sidecar: Sidecar, approvals: Approvals): RooMcpApi {
  const toolsChanged = new Emitter<void>();
  const serversChanged = new Emitter<McpServer[]>();
  sidecar.on("tools/changed", () => void toolsChanged.fire());
  sidecar.onDidStart(() => void toolsChanged.fire());
  sidecar.on("webview/post", (post) => {
    if (post.type === "mcpServers") serversChanged.fire(post.mcpServers);
  });

  async function execute<M extends "tools/call" | "resources/read">(
    method: M,
    params: Params<M>,
    { token, askApproval, onProgress }: CallOptions,
    ifCancelled: Omit<Result<M>, "status" | "text">,
  ): Promise<Result<M>> {
    const executionId = params.executionId || randomUUID();
    const progress = onProgress && sidecar.on("tools/progress", (report) => report.executionId === executionId && onProgress(report));
    try {
      return await approvals.during(executionId, askApproval, () => sidecar.request(method, { ...params, executionId }, token));
    } catch (error) {
      if (error instanceof Cancelled) return { ...ifCancelled, status: "error", text: error.message } as Result<M>;
      throw error;
    } finally {
      progress?.dispose();
    }
  }

  async function subscribe({ serverName, uri }: Params<"resources/subscribe">, listener: () => void): Promise<Disposable> {
    const params = { serverName, uri, subscriptionId: randomUUID() };
    await sidecar.request("resources/subscribe", params);
    let ended = false;
    const listeners = [
      sidecar.on("resources/updated", (updated) => updated.serverName === serverName && updated.uri === uri && listener()),
      // A server that is gone has no updates to miss.
      sidecar.onDidStart(() => void sidecar.request("resources/subscribe", params).then(() => ended || listener(), () => {})),
    ];
    return {
      dispose() {
        ended = true;
        listeners.forEach((each) => each.dispose());
        // This fails only with the sidecar, whose subscriptions end with it.
        sidecar.request("resources/unsubscribe", params).catch(() => {});
      },
    };
  }

  return {
    apiVersion: 1,
    definitions: (params = {}, token) => sidecar.request("tools/definitions", params, token),
    systemPrompt: async (params = {}, token) => (await sidecar.request("prompt/system", params, token)).text,
    search: (params, token) => sidecar.request("tools/search", params, token),
    call: (params, options = {}) => execute("tools/call", params, options, { images: [], consecutiveMistakes: 0, cancelled: true }),
    preview: (params) => sidecar.request("tools/preview", params),
    parse: (text) => sidecar.request("tools/parse", { text }),
    endTask: async (taskId) => void (await sidecar.request("tasks/end", { taskId })),
    servers: (params = {}, token) => sidecar.request("servers/list", params, token),
    prompts: (params = {}, token) => sidecar.request("prompts/list", params, token),
    getPrompt: (params, token) => sidecar.request("prompts/get", params, token),
    complete: (params, token) => sidecar.request("completion/complete", params, token),
    resources: (params = {}, token) => sidecar.request("resources/list", params, token),
    readResource: (params, options = {}) => execute("resources/read", params, options, { uri: params.uri, contents: [] }),
    subscribe,
    onDidChangeTools: toolsChanged.event,
    onDidChangeServers: serversChanged.event,
  };
}
