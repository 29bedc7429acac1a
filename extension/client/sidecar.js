// Keeps one sidecar running, and gives its users a handle that outlasts restarts.

const { setTimeout: sleep } = require("node:timers/promises");
const { Emitter } = require("vscode-jsonrpc/node");
const { SidecarProcess } = require("./process");

/** @import { CancellationToken, Params, Result } from "../api" */
/** @import { InitializeParams, Notifications, Requests } from "../shared/protocol" */
/** @import { Handlers } from "./client" */

const PROTOCOL_VERSION = 1;
const INITIALIZE_TIMEOUT_MS = 30_000;
/** The delay before each consecutive restart. After the last, the sidecar stays down. */
const BACKOFF_MS = [250, 1000, 2000, 4000, 8000];
/** A run this long resets the backoff. */
const STABLE_MS = 60_000;

/**
 * @typedef {object} SidecarStatus
 * @property {"running" | "restarting" | "failed"} state
 * @property {string} [message]
 */

/**
 * @typedef {object} SidecarOptions
 * @property {() => { binary: string, params: InitializeParams }} launch Called before every start.
 * @property {Handlers} handlers
 * @property {(line: string) => void} log
 * @property {number[]} [backoffMs]
 */

class Cancelled extends Error {
  constructor() {
    super("The request was cancelled before it was sent.");
  }
}

class Sidecar {
  #options;
  /** @type {Emitter<SidecarStatus>} */
  #statusChanged = new Emitter();
  /** @type {Emitter<{ method: string, params: unknown }>} */
  #notified = new Emitter();
  /** @type {InstanceType<typeof SidecarProcess> | undefined} */
  #process;
  #supervision = new AbortController();

  /**
   * Undefined until the first start has succeeded or failed.
   * @type {SidecarStatus | undefined}
   */
  status;
  onDidChangeStatus = this.#statusChanged.event;

  /** @param {SidecarOptions} options */
  constructor(options) {
    this.#options = options;
    void this.#supervise(this.#supervision.signal);
  }

  /**
   * Waits for a sidecar that is starting. A request that was sent is never sent again.
   * @template {keyof Requests} M
   * @param {M} method
   * @param {Params<M>} params
   * @param {CancellationToken} [token]
   * @returns {Promise<Result<M>>}
   */
  async request(method, params, token) {
    for (;;) {
      if (token?.isCancellationRequested) throw new Cancelled();
      if (this.status?.state === "failed") throw new Error(this.status.message);
      if (this.status?.state === "running" && this.#process) return this.#process.request(method, params, token);
      await this.#nextStatus(token);
    }
  }

  /**
   * @template {keyof Notifications} M
   * @param {M} method
   * @param {(params: Notifications[M]) => void} listener
   */
  on(method, listener) {
    return this.#notified.event((sent) => {
      if (sent.method === method) listener(/** @type {Notifications[M]} */ (sent.params));
    });
  }

  /**
   * Calls the listener for each new process, which has none of the last one's state.
   * @param {() => void} listener
   */
  onDidStart(listener) {
    return this.onDidChangeStatus(({ state }) => state === "running" && listener());
  }

  restart() {
    this.#supervision.abort();
    this.#supervision = new AbortController();
    this.#setStatus({ state: "restarting" });
    void this.#supervise(this.#supervision.signal);
  }

  async stop() {
    this.#supervision.abort();
    this.#setStatus({ state: "failed", message: "The sidecar was stopped." });
    await this.#process?.stop();
  }

  /** @param {AbortSignal} replaced */
  async #supervise(replaced) {
    const backoff = this.#options.backoffMs ?? BACKOFF_MS;
    await this.#process?.stop();
    for (let crashes = 0; !replaced.aborted; crashes++) {
      const startedAt = Date.now();
      let message;
      try {
        const process = await this.#start();
        if (!replaced.aborted) this.#setStatus({ state: "running" });
        message = await process.ended;
      } catch (error) {
        // Retrying will not fix a sidecar that cannot even start.
        message = error instanceof Error ? error.message : String(error);
        if (!replaced.aborted) this.#setStatus({ state: "failed", message });
        return;
      }
      if (replaced.aborted) return;
      if (Date.now() - startedAt > STABLE_MS) crashes = 0;
      if (crashes === backoff.length) {
        this.#setStatus({ state: "failed", message: `${message} It has died ${crashes + 1} times in a row.` });
        return;
      }
      this.#setStatus({ state: "restarting", message });
      await sleep(backoff[crashes], undefined, { signal: replaced }).catch(() => {});
    }
  }

  async #start() {
    const { launch, handlers, log } = this.#options;
    const { binary, params } = launch();
    const process = new SidecarProcess(binary, {
      handlers,
      notify: (method, params) => void this.#notified.fire({ method, params }),
      log,
    });
    this.#process = process;
    const timer = setTimeout(() => process.kill("did not answer initialize"), INITIALIZE_TIMEOUT_MS);
    try {
      const { version, protocolVersion } = await process.request("initialize", params);
      if (protocolVersion !== PROTOCOL_VERSION) {
        throw new Error(`${binary} speaks protocol ${protocolVersion}, and this client needs ${PROTOCOL_VERSION}.`);
      }
      log(`Started ${binary}, version ${version}.`);
      return process;
    } catch (error) {
      void process.stop();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  /** @param {SidecarStatus} status */
  #setStatus(status) {
    if (status.message) this.#options.log(status.message);
    this.status = status;
    this.#statusChanged.fire(status);
  }

  /**
   * @param {CancellationToken} [token]
   * @returns {Promise<void>}
   */
  #nextStatus(token) {
    return new Promise((resolve) => {
      const listeners = [this.onDidChangeStatus(done), token?.onCancellationRequested(done)];
      function done() {
        listeners.forEach((listener) => listener?.dispose());
        resolve();
      }
    });
  }
}

module.exports = { Cancelled, Sidecar };
