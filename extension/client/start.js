// Turns the options of connect() and of McpHub into a running sidecar.

const { resolve } = require("node:path");
const { createApi } = require("./api");
const { Approvals } = require("./approvals");
const { binaryPath } = require("./binary");
const { Sidecar } = require("./sidecar");

/** @import { ConnectOptions } from "./client" */
/** @import { InitializeParams } from "../shared/protocol" */

/** @param {() => ConnectOptions} options Read again for each restart. */
function start(options) {
  const { askApproval = refuse, askConsent, askElicitation, askSecret, externalUrl, openUrl, log = () => {} } = options();
  const approvals = new Approvals(askApproval);
  const sidecar = new Sidecar({
    launch() {
      const { binary } = options();
      return { binary: binary ? resolve(binary) : binaryPath(), params: initializeParams(options()) };
    },
    handlers: { askApproval: approvals.ask.bind(approvals), askConsent, askElicitation, askSecret, externalUrl, openUrl },
    log,
  });
  return { sidecar, api: createApi(sidecar, approvals) };
}

/** @returns {never} */
function refuse() {
  throw new Error("it needs approval, and this program has no askApproval handler");
}

/**
 * The sidecar runs in another folder, so paths are made absolute. Functions are left out when the params become JSON.
 * @param {ConnectOptions} options
 * @returns {InitializeParams}
 */
function initializeParams(options) {
  const { globalConfigPath, stateDir, workspaceFolders, capabilities, askElicitation, askSecret } = options;
  return {
    ...options,
    globalConfigPath: globalConfigPath && resolve(globalConfigPath),
    stateDir: stateDir && resolve(stateDir),
    workspaceFolders: workspaceFolders?.map((folder) => resolve(folder)),
    capabilities: { elicitation: !!askElicitation, secrets: !!askSecret, executionStatus: false, ...capabilities },
  };
}

module.exports = { start };
