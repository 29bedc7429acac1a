// Keeps one sidecar running for a window, and gives its users a stable handle.

import { setTimeout as sleep } from "node:timers/promises";
import { Emitter, type CancellationToken, type Disposable } from "vscode-jsonrpc/node";
import type { InitializeParams, Notifications, Requests } from "../../shared/protocol";
import { messageOf } from "../errors";
import { SidecarProcess, type HostHandlers } from "./process";

const PROTOCOL_VERSION = 1;
const INITIALIZE_TIMEOUT_MS = 30_000;
/** The pause before each restart in a row. After the last, it stays down. */
const BACKOFF_MS = [250, 1000, 2000, 4000, 8000];
/** A run this long starts the count of restarts afresh. */
const STABLE_MS = 60_000;

export interface SidecarStatus {
  state: "running" | "restarting" | "failed";
  message?: string;
}

export interface SidecarOptions {
  /** Asked before every start, so that a restart sees today's settings. */
  launch(): { binary: string; params: InitializeParams };
  handlers: HostHandlers;
  log(line: string): void;
  backoffMs?: number[];
}

export class Cancelled extends Error {
  constructor() {
    super("The request was cancelled before it was sent.");
  }
}

export class Sidecar {
  private readonly statusChanged = new Emitter<SidecarStatus>();
  private readonly notified = new Emitter<{ method: string; params: unknown }>();
  private process?: SidecarProcess;
  private supervision = new AbortController();

  /** Undefined until the first start has succeeded or failed. */
  status?: SidecarStatus;
  readonly onDidChangeStatus = this.statusChanged.event;

  constructor(private readonly options: SidecarOptions) {
    void this.supervise(this.supervision.signal);
  }

  /** Waits for a sidecar that is on its way. A request that was sent is never sent again. */
  async request<M extends keyof Requests>(method: M, params: Requests[M]["params"], token?: CancellationToken): Promise<Requests[M]["result"]> {
    for (;;) {
      if (token?.isCancellationRequested) throw new Cancelled();
      if (this.status?.state === "failed") throw new Error(this.status.message);
      if (this.status?.state === "running" && this.process) return this.process.request(method, params, token);
      await this.nextStatus(token);
    }
  }

  on<M extends keyof Notifications>(wanted: M, listener: (params: Notifications[M]) => void): Disposable {
    return this.notified.event(({ method, params }) => method === wanted && listener(params as Notifications[M]));
  }

  /** Calls the listener for each new process, which remembers nothing of the last. */
  onDidStart(listener: () => void): Disposable {
    return this.onDidChangeStatus(({ state }) => state === "running" && listener());
  }

  restart(): void {
    this.supervision.abort();
    this.supervision = new AbortController();
    this.setStatus({ state: "restarting" });
    void this.supervise(this.supervision.signal);
  }

  async stop(): Promise<void> {
    this.supervision.abort();
    this.setStatus({ state: "failed", message: "The sidecar was stopped." });
    await this.process?.stop();
  }

  private async supervise(replaced: AbortSignal): Promise<void> {
    const backoff = this.options.backoffMs ?? BACKOFF_MS;
    await this.process?.stop();
    for (let deaths = 0; !replaced.aborted; deaths++) {
      const startedAt = Date.now();
      let message: string;
      try {
        const process = await this.start();
        if (!replaced.aborted) this.setStatus({ state: "running" });
        message = await process.ended;
      } catch (error) {
        // What cannot even start has a cause that waiting will not mend.
        if (!replaced.aborted) this.setStatus({ state: "failed", message: messageOf(error) });
        return;
      }
      if (replaced.aborted) return;
      if (Date.now() - startedAt > STABLE_MS) deaths = 0;
      if (deaths === backoff.length) {
        this.setStatus({ state: "failed", message: `${message} It has died ${deaths + 1} times in a row.` });
        return;
      }
      this.setStatus({ state: "restarting", message });
      await sleep(backoff[deaths], undefined, { signal: replaced }).catch(() => {});
    }
  }

  private async start(): Promise<SidecarProcess> {
    const { binary, params } = this.options.launch();
    const process = new SidecarProcess(binary, {
      handlers: this.options.handlers,
      notify: (method, params) => void this.notified.fire({ method, params }),
      log: (line) => this.options.log(line),
    });
    this.process = process;
    const timer = setTimeout(() => process.kill("did not answer initialize"), INITIALIZE_TIMEOUT_MS);
    try {
      const { version, protocolVersion } = await process.request("initialize", params);
      if (protocolVersion !== PROTOCOL_VERSION) {
        throw new Error(`${binary} speaks protocol ${protocolVersion}, and this extension needs ${PROTOCOL_VERSION}.`);
      }
      this.options.log(`Started ${binary}, version ${version}.`);
      return process;
    } catch (error) {
      void process.stop();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  private setStatus(status: SidecarStatus): void {
    if (status.message) this.options.log(status.message);
    this.status = status;
    this.statusChanged.fire(status);
  }

  private nextStatus(token?: CancellationToken): Promise<void> {
    return new Promise((resolve) => {
      const listeners = [this.onDidChangeStatus(done), token?.onCancellationRequested(done)];
      function done() {
        listeners.forEach((listener) => listener?.dispose());
        resolve();
      }
    });
  }
}
