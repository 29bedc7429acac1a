// The API that the extension exports and that connect() returns.

const { randomUUID } = require("node:crypto");
const { CancellationTokenSource, Emitter } = require("vscode-jsonrpc/node");
const { Cancelled } = require("./sidecar");

/** @import { CallOptions, Params, Result, RooMcpApi } from "../api" */
/** @import { McpServer } from "../shared/protocol" */
/** @import { Approvals } from "./approvals" */
/** @import { Sidecar } from "./sidecar" */

/**
 * A server may name only the part of a resource that changed. The sidecar matches in the same way.
 * @param {string} subscribed
 * @param {string} updated
 */
function covers(subscribed, updated) {
  return updated.startsWith(subscribed) && (subscribed.endsWith("/") || /^([/#?]|$)/.test(updated.slice(subscribed.length)));
}

/**
 * @param {Sidecar} sidecar
 * @param {Approvals} approvals
 * @returns {RooMcpApi}
 */
function createApi(sidecar, approvals) {
  /** @type {Emitter<void>} */
  const toolsChanged = new Emitter();
  /** @type {Emitter<McpServer[]>} */
  const serversChanged = new Emitter();
  sidecar.on("tools/changed", () => void toolsChanged.fire());
  sidecar.onDidStart(() => void toolsChanged.fire());
  sidecar.on("webview/post", (post) => {
    if (post.type === "mcpServers") serversChanged.fire(post.mcpServers);
  });

  /**
   * @template {"tools/call" | "resources/read"} M
   * @param {M} method
   * @param {Params<M>} params
   * @param {CallOptions} options
   * @param {Omit<Result<M>, "status" | "text">} ifCancelled
   * @returns {Promise<Result<M>>}
   */
  async function execute(method, params, options, ifCancelled) {
    const executionId = params.executionId || randomUUID();
    const { token, dispose } = cancellation(options);
    const progress = sidecar.on("tools/progress", (report) => {
      if (report.executionId === executionId) options.onProgress?.(report);
    });
    try {
      const send = () => sidecar.request(method, { ...params, executionId }, token);
      return await approvals.during(executionId, options.askApproval, send);
    } catch (error) {
      if (!(error instanceof Cancelled)) throw error;
      return /** @type {Result<M>} */ ({ ...ifCancelled, status: "error", text: error.message });
    } finally {
      progress.dispose();
      dispose();
    }
  }

  /** @type {RooMcpApi["subscribe"]} */
  async function subscribe({ serverName, uri }, listener) {
    const params = { serverName, uri, subscriptionId: randomUUID() };
    await sidecar.request("resources/subscribe", params);
    let ended = false;
    // If this fails the server is gone, and has no updates to miss.
    const resubscribe = () => sidecar.request("resources/subscribe", params).then(() => ended || listener(), () => {});
    const listeners = [
      sidecar.on("resources/updated", (updated) => updated.serverName === serverName && covers(uri, updated.uri) && listener()),
      sidecar.onDidStart(() => void resubscribe()),
    ];
    return {
      dispose() {
        ended = true;
        listeners.forEach((each) => each.dispose());
        // This fails only if the sidecar is gone, and its subscriptions with it.
        sidecar.request("resources/unsubscribe", params).catch(() => {});
      },
    };
  }

  return {
    apiVersion: 1,
    definitions: (params = {}, token) => sidecar.request("tools/definitions", params, token),
    systemPrompt: async (params = {}, token) => (await sidecar.request("prompt/system", params, token)).text,
    search: (params, token) => sidecar.request("tools/search", params, token),
    call: (params, options = {}) =>
      execute("tools/call", params, options, { images: [], consecutiveMistakes: 0, cancelled: true }),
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

/**
 * Returns a token that is cancelled by the call's token or by its signal.
 * @param {CallOptions} options
 */
function cancellation({ token, signal }) {
  const source = new CancellationTokenSource();
  const cancel = () => source.cancel();
  if (token?.isCancellationRequested || signal?.aborted) cancel();
  const link = token?.onCancellationRequested(cancel);
  signal?.addEventListener("abort", cancel);
  const dispose = () => {
    link?.dispose();
    signal?.removeEventListener("abort", cancel);
  };
  return { token: source.token, dispose };
}

module.exports = { createApi };
