// One run of the sidecar binary: its process and its JSON-RPC connection.
// Nothing in this folder imports vscode.

import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import {
  CancellationToken,
  CancellationTokenSource,
  createMessageConnection,
  ErrorCodes,
  ResponseError,
  StreamMessageReader,
  StreamMessageWriter,
  type MessageConnection,
} from "vscode-jsonrpc/node";
import type { HostRequests, Requests } from "../../shared/protocol";

/** Longer than the sidecar takes to end a stubborn server. */
const EXIT_GRACE_MS = 10_000;

/** The token is cancelled when the sidecar withdraws the request, or dies. */
export type HostHandlers = {
  [M in keyof HostRequests]: (params: HostRequests[M]["params"], token: CancellationToken) => Promise<HostRequests[M]["result"]>;
};

export interface Listeners {
  handlers: HostHandlers;
  notify(method: string, params: unknown): void;
  log(line: string): void;
}

export class SidecarProcess {
  /** Resolves with the reason once the process is gone. */
  readonly ended: Promise<string>;

  private readonly child: ChildProcessWithoutNullStreams;
  private readonly connection: MessageConnection;
  private readonly openQuestions = new Set<CancellationTokenSource>();
  private reason?: string;

  constructor(binary: string, listeners: Listeners) {
    // The editor's own folder may be a workspace, whose files must not stand in for commands.
    this.child = spawn(binary, ["serve"], { cwd: homedir(), windowsHide: true });
    createInterface(this.child.stderr).on("line", (line) => listeners.log(line));

    const reader = new StreamMessageReader(this.child.stdout);
    reader.partialMessageTimeout = 0; // its timer would repeat for ever after a death in mid-frame
    reader.onError((error) => this.kill(`sent something that is not a JSON-RPC frame (${error.message})`));
    this.connection = createMessageConnection(reader, new StreamMessageWriter(this.child.stdin));
    this.connection.onNotification((method, params) => listeners.notify(method, params));
    for (const [method, handler] of Object.entries(listeners.handlers)) {
      this.connection.onRequest(method, (params: unknown, token: CancellationToken) =>
        this.answer((withdrawn) => handler(params as never, withdrawn), token),
      );
    }
    this.connection.listen();

    this.ended = new Promise<string>((resolve) => {
      this.child.on("error", (error) => resolve(`could not be run (${error.message})`));
      this.child.on("exit", (code, signal) => resolve(signal ? `was killed by ${signal}` : `exited with code ${code}`));
    }).then((exit) => {
      this.connection.dispose();
      this.openQuestions.forEach((question) => question.cancel());
      return `The sidecar ${this.reason ?? exit}.`;
    });
  }

  async request<M extends keyof Requests>(
    method: M,
    params: Requests[M]["params"],
    token: CancellationToken = CancellationToken.None,
  ): Promise<Requests[M]["result"]> {
    try {
      return await this.connection.sendRequest(method, params, token);
    } catch (error) {
      throw isAnswer(error) ? error : new Error(await this.ended, { cause: error });
    }
  }

  /** The end of its stdin makes the sidecar stop its servers and exit. */
  async stop(): Promise<void> {
    this.reason ??= "was stopped";
    this.child.stdin.end();
    const timer = setTimeout(() => this.child.kill("SIGKILL"), EXIT_GRACE_MS);
    await this.ended;
    clearTimeout(timer);
  }

  kill(reason: string): void {
    this.reason ??= reason;
    this.child.kill("SIGKILL");
  }

  private async answer(handle: (token: CancellationToken) => Promise<unknown>, token: CancellationToken): Promise<unknown> {
    const question = new CancellationTokenSource();
    const link = token.onCancellationRequested(() => question.cancel());
    this.openQuestions.add(question);
    try {
      return await handle(question.token);
    } finally {
      link.dispose();
      this.openQuestions.delete(question);
    }
  }
}

/** Tells the sidecar's own errors from those of a broken connection. */
function isAnswer(error: unknown): boolean {
  const broken: number[] = [ErrorCodes.MessageWriteError, ErrorCodes.PendingResponseRejected];
  return error instanceof ResponseError && !broken.includes(error.code);
}
