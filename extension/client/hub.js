// roo-mcp-sidecar/roo. Its types, and what each method promises, are in roo.d.ts.

const { start } = require("./start");

/** @import { AskApproval } from "../api" */
/** @import { McpServer, ViewMessage } from "../shared/protocol" */
/** @import * as Roo from "./roo" */

const READY_WAIT_MS = 60_000;

/** @implements {Roo.McpHub} */
class McpHub {
  #options;
  #sidecar;
  #api;
  #ready;
  #clients = 0;
  #settingsPath = "";
  /** @type {McpServer[]} */
  #servers = [];

  /** @param {Roo.McpHubOptions} options */
  constructor(options = {}) {
    this.#options = options;
    const { sidecar, api } = start(() => this.#options);
    this.#sidecar = sidecar;
    this.#api = api;
    sidecar.on("webview/post", (post) => {
      if (post.type !== "mcpServers") return;
      this.#servers = post.mcpServers;
      this.#settingsPath = post.overview.globalConfigPath;
      options.postMessage?.({ type: "mcpServers", mcpServers: this.getAllServers() });
    });
    this.#ready = this.#settle();
  }

  get isConnecting() {
    return !this.#sidecar.status || this.#servers.some(({ state }) => state === "connecting");
  }

  waitUntilReady() {
    return this.#ready;
  }

  getServers() {
    return this.#servers.filter(({ disabled, state }) => !disabled && state !== "shadowed").map(forRoo);
  }

  /** Roo takes the first server of a name, so the one in use comes before those that it replaces. */
  getAllServers() {
    return this.#servers.toSorted((a, b) => Number(a.state === "shadowed") - Number(b.state === "shadowed")).map(forRoo);
  }

  /** @param {string} name */
  findServerNameBySanitizedName(name) {
    const names = [...new Set(this.#servers.map((server) => server.name))];
    const loosely = (/** @type {string} */ text) => sanitize(text).replaceAll("-", "_");
    for (const spell of [String, sanitize, loosely]) {
      const [found, another] = names.filter((each) => spell(each) === spell(name));
      if (found !== undefined) return another === undefined ? found : null;
    }
    return null;
  }

  async getMcpSettingsFilePath() {
    await this.#send({ type: "openMcpSettings" }); // which creates the file
    return this.#settingsPath;
  }

  /** @type {Roo.McpHub["callTool"]} */
  async callTool(serverName, toolName, args) {
    const tool = this.getAllServers().find(({ name }) => name === serverName)?.tools.find(({ name }) => name === toolName);
    // Roo's prompt does not warn that a masked key would be written back.
    const askApproval = this.#approver(({ cause }) => !tool?.alwaysAllow && cause !== "masked");
    const call = { server_name: serverName, tool_name: toolName, arguments: args ?? {} };
    const { status, text, result } = await this.#api.call({ name: "use_mcp_tool", arguments: call, raw: true }, { askApproval });
    const { content = [], ...rest } = /** @type {{ content?: { type: string }[] }} */ (result ?? {});
    // Roo drops the kinds of content that it does not know, and text has them in words.
    const isKnown = content.length > 0 && content.every(({ type }) => ["text", "image", "resource"].includes(type));
    const blocks = isKnown ? content : [{ type: "text", text }, ...content.filter(({ type }) => type === "image")];
    return { ...rest, content: /** @type {Roo.Content[]} */ (blocks), isError: status !== "completed" };
  }

  /** @type {Roo.McpHub["readResource"]} */
  async readResource(serverName, uri) {
    // Roo has one switch for all reads, so it may not have asked about one that a rule singles out.
    const askApproval = this.#approver(({ cause }) => cause !== "rule");
    const { status, text, summary, contents } = await this.#api.readResource({ serverName, uri }, { askApproval });
    if (status !== "completed") throw new Error(summary ?? text);
    return { contents };
  }

  /** @type {Roo.McpHub["restartConnection"]} */
  restartConnection(name, source) {
    return this.#send({ type: "restartMcpServer", ...this.#find(name, source) });
  }

  refreshAllConnections() {
    return this.#send({ type: "refreshAllMcpServers" });
  }

  /** @type {Roo.McpHub["toggleServerDisabled"]} */
  toggleServerDisabled(name, disabled, source) {
    return this.#send({ type: "toggleMcpServer", ...this.#find(name, source), disabled });
  }

  /** @type {Roo.McpHub["updateServerTimeout"]} */
  updateServerTimeout(name, timeout, source) {
    return this.#send({ type: "updateMcpTimeout", ...this.#find(name, source), timeout });
  }

  /** @type {Roo.McpHub["deleteServer"]} */
  deleteServer(name, source) {
    return this.#send({ type: "deleteMcpServer", ...this.#find(name, source) });
  }

  /** @type {Roo.McpHub["toggleToolAlwaysAllow"]} */
  async toggleToolAlwaysAllow(name, source, toolName, alwaysAllow) {
    const tool = { ...this.#find(name, source), toolName };
    const { fingerprint } = this.#servers.find((each) => each.name === name && each.source === tool.source)?.tools.find((each) => each.name === toolName) ?? {};
    await this.#send({ type: "toggleToolAlwaysAllow", ...tool, alwaysAllow });
    // Roo's view has no other way to accept the definition that it shows.
    if (alwaysAllow && fingerprint) await this.#send({ type: "acceptToolDefinition", ...tool, fingerprint });
  }

  /** @type {Roo.McpHub["toggleToolEnabledForPrompt"]} */
  toggleToolEnabledForPrompt(name, source, toolName, isEnabled) {
    return this.#send({ type: "toggleToolEnabledForPrompt", ...this.#find(name, source), toolName, isEnabled });
  }

  /** @param {boolean} mcpEnabled */
  handleMcpEnabledChange(mcpEnabled) {
    if (mcpEnabled === (this.#options.settings?.mcpEnabled ?? true)) return this.#ready;
    // The saved setting would switch the user's other agents off too.
    this.#options = { ...this.#options, settings: { ...this.#options.settings, mcpEnabled } };
    this.#sidecar.restart();
    return (this.#ready = this.#settle());
  }

  registerClient() {
    this.#clients++;
  }

  async unregisterClient() {
    if (--this.#clients <= 0) await this.dispose();
  }

  dispose() {
    return this.#sidecar.stop();
  }

  #settle() {
    const settled = this.#api.servers({ waitMs: READY_WAIT_MS }).then(() => this.#send({ type: "webviewDidLaunch" }));
    settled.catch(() => {}); // only those who wait for it need to hear
    return settled;
  }

  /** @param {ViewMessage} message */
  async #send(message) {
    await this.#sidecar.request("webview/message", message);
  }

  /**
   * @param {string} serverName
   * @param {Roo.Source} [source]
   */
  #find(serverName, source) {
    const found = this.#servers.find((server) => server.name === serverName && sourceOf(server) === source);
    return { serverName, source: found?.source ?? source, projectPath: found?.projectPath };
  }

  /**
   * @param {(request: Parameters<AskApproval>[0]) => boolean} rooHasAsked
   * @returns {AskApproval}
   */
  #approver(rooHasAsked) {
    return (request, token) => {
      if (rooHasAsked(request)) return { approved: true };
      if (!this.#options.askApproval) throw new Error(`${request.reason} The user was not asked about that.`);
      return this.#options.askApproval(request, token);
    };
  }
}

/** @param {McpServer} server */
const sourceOf = ({ projectPath }) => (projectPath ? "project" : "global");

/**
 * @param {McpServer} server
 * @returns {Roo.McpServer}
 */
function forRoo(server) {
  const tools = server.tools.map((tool) => ({
    ...tool,
    inputSchema: /** @type {object | undefined} */ (tool.inputSchema),
    alwaysAllow: tool.unasked,
    enabledForPrompt: tool.enabledForPrompt && tool.ruled !== "deny" && !tool.problem && !tool.appOnly,
  }));
  // Roo has no word for a server that starts when it is used.
  return { ...server, tools, source: sourceOf(server), status: server.state === "idle" ? "connected" : server.status };
}

/**
 * Spells a name as Roo does in its tool definitions.
 * @param {string} name
 */
function sanitize(name) {
  const plain = name.replace(/\s+/g, "_").replace(/[^\w-]/g, "").replace(/-+/g, "-");
  return /^[\d-]/.test(plain) ? `_${plain}` : plain || "_unnamed";
}

module.exports = { McpHub };
