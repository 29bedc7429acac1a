// One run of the sidecar binary: its process and its JSON-RPC connection.

const { spawn } = require("node:child_process");
const { existsSync } = require("node:fs");
const { homedir } = require("node:os");
const { createInterface } = require("node:readline");
const rpc = require("vscode-jsonrpc/node");

/** @import { CancellationToken, Params, Result } from "../api" */
/** @import { Requests } from "../shared/protocol" */
/** @import { Handlers } from "./client" */

/** Longer than the sidecar takes to stop a server that ignores signals. */
const EXIT_GRACE_MS = 10_000;

/**
 * @typedef {object} Listeners
 * @property {Handlers} handlers
 * @property {(method: string, params: unknown) => void} notify
 * @property {(line: string) => void} log
 */

class SidecarProcess {
  #child;
  #connection;
  /** @type {Set<rpc.CancellationTokenSource>} */
  #openPrompts = new Set();
  /** @type {string | undefined} */
  #reason;

  /**
   * @param {string} binary
   * @param {Listeners} listeners
   */
  constructor(binary, { handlers, notify, log }) {
    // The current folder may be a workspace, whose files must not be found as commands.
    const cwd = existsSync(homedir()) ? homedir() : "/";
    this.#child = spawn(binary, ["serve"], { cwd, windowsHide: true });
    createInterface(this.#child.stderr).on("line", log);

    const reader = new rpc.StreamMessageReader(this.#child.stdout);
    reader.partialMessageTimeout = 0; // its timer would repeat forever if the process died within a frame
    reader.onError((error) => this.kill(`sent something that is not a JSON-RPC frame (${error.message})`));
    this.#connection = rpc.createMessageConnection(reader, new rpc.StreamMessageWriter(this.#child.stdin));
    this.#connection.onNotification(notify);
    for (const [method, handler] of Object.entries(handlers)) {
      if (handler) this.#connection.onRequest(method, this.#cancelledOnExit(handler));
    }
    this.#connection.listen();

    /** @type {Promise<string>} */
    const exited = new Promise((resolve) => {
      this.#child.on("error", (error) => resolve(`could not be run (${error.message})`));
      this.#child.on("exit", (code, signal) => resolve(signal ? `was killed by ${signal}` : `exited with code ${code}`));
    });
    /** Resolves with the reason once the process is gone. */
    this.ended = exited.then((exit) => {
      this.#connection.dispose();
      this.#openPrompts.forEach((prompt) => prompt.cancel());
      return `The sidecar ${this.#reason ?? exit}.`;
    });
  }

  /**
   * @template {keyof Requests} M
   * @param {M} method
   * @param {Params<M>} params
   * @param {CancellationToken} token
   * @returns {Promise<Result<M>>}
   */
  async request(method, params, token = rpc.CancellationToken.None) {
    try {
      return await this.#connection.sendRequest(method, params, token);
    } catch (error) {
      throw isResponse(error) ? error : new Error(await this.ended, { cause: error });
    }
  }

  /** Closes stdin, which makes the sidecar stop its servers and exit. */
  async stop() {
    this.#reason ??= "was stopped";
    this.#child.stdin.end();
    const timer = setTimeout(() => this.#child.kill("SIGKILL"), EXIT_GRACE_MS);
    await this.ended;
    clearTimeout(timer);
  }

  /** @param {string} reason */
  kill(reason) {
    this.#reason ??= reason;
    this.#child.kill("SIGKILL");
  }

  /**
   * Wraps a handler so that its token is also cancelled when the process exits.
   * @param {(params: never, token: CancellationToken) => unknown} handler
   * @returns {(params: never, token: CancellationToken) => Promise<unknown>}
   */
  #cancelledOnExit(handler) {
    return async (params, token) => {
      const prompt = new rpc.CancellationTokenSource();
      const link = token.onCancellationRequested(() => prompt.cancel());
      this.#openPrompts.add(prompt);
      try {
        return await handler(params, prompt.token);
      } finally {
        link.dispose();
        this.#openPrompts.delete(prompt);
      }
    };
  }
}

/**
 * Tells an error that the sidecar sent from one of a broken connection.
 * @param {unknown} error
 */
function isResponse(error) {
  /** @type {number[]} */
  const broken = [rpc.ErrorCodes.MessageWriteError, rpc.ErrorCodes.PendingResponseRejected];
  return error instanceof rpc.ResponseError && !broken.includes(error.code);
}

module.exports = { SidecarProcess };
