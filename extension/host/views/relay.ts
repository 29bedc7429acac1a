// Passes messages between the open views and the sidecar. It does not import vscode, so the browser tests run it too.

import { CancellationTokenSource, type CancellationToken } from "vscode-jsonrpc/node";
import type { EditorRequests, FromView, ToView } from "../../shared/messages";
import type { CallsPost, RecentCall } from "../../shared/protocol";
import { messageOf } from "../errors";
import type { Sidecar, SidecarStatus } from "../../client/sidecar";

const KEPT_INTERRUPTED_CALLS = 50;

export type EditorActions = {
  [M in keyof EditorRequests]: (params: EditorRequests[M]["params"], token: CancellationToken) => unknown;
};

/** One loaded view. */
export interface Connection {
  receive(request: FromView): Promise<void>;
  dispose(): void;
}

export class Relay {
  private readonly views = new Set<(message: ToView) => void>();
  private readonly unfinished = new Map<string, RecentCall>();
  private interrupted: RecentCall[] = [];

  constructor(
    private readonly sidecar: Pick<Sidecar, "request" | "on" | "status" | "onDidChangeStatus">,
    private readonly actions: EditorActions,
  ) {
    sidecar.on("webview/post", (post) => {
      if (post.type === "mcpCalls") this.trackCalls(post);
      this.broadcast(post);
    });
    sidecar.on("servers/logged", (logged) => this.broadcast({ type: "logged", ...logged }));
    sidecar.onDidChangeStatus((status) => this.statusChanged(status));
  }

  connect(post: (message: ToView) => void): Connection {
    const running = new Map<number, CancellationTokenSource>();
    const receive = async (request: FromView): Promise<void> => {
      if (request.method === "cancel") running.get(request.params.id)?.cancel();
      if (isLaunch(request)) this.catchUp(post);
      const { id } = request;
      const cancellation = new CancellationTokenSource();
      running.set(id, cancellation);
      try {
        post({ type: "reply", id, result: (await this.serve(request, cancellation.token)) ?? {} });
      } catch (error) {
        post({ type: "reply", id, error: messageOf(error) });
      } finally {
        running.delete(id);
      }
    };
    return { receive, dispose: () => void this.views.delete(post) };
  }

  private serve(request: FromView, token: CancellationToken): unknown {
    switch (request.method) {
      case "webview/message":
      case "servers/log":
      case "completion/complete":
        return this.sidecar.request(request.method, request.params, token);
      case "cancel":
        return undefined;
      default:
        return this.actions[request.method](request.params as never, token);
    }
  }

  /** Tells a view that has just loaded what it missed. */
  private catchUp(post: (message: ToView) => void): void {
    this.views.add(post);
    const { status } = this.sidecar;
    if (status && status.state !== "running") post({ type: "sidecar", ...status });
    post({ type: "interrupted", calls: this.interrupted });
  }

  private trackCalls({ calls }: CallsPost): void {
    if (this.sidecar.status?.state !== "running") return;
    for (const call of calls) {
      if (call.status === "running" || call.status === "asking") this.unfinished.set(call.executionId, call);
      else this.unfinished.delete(call.executionId);
    }
  }

  /** A sidecar that is killed cannot report its own calls. */
  private statusChanged(status: SidecarStatus): void {
    this.broadcast({ type: "sidecar", ...status });
    if (status.state === "running" || this.unfinished.size === 0) return;
    this.interrupted = [...this.interrupted, ...[...this.unfinished.values()].map(interrupt)].slice(-KEPT_INTERRUPTED_CALLS);
    this.unfinished.clear();
    this.broadcast({ type: "interrupted", calls: this.interrupted });
  }

  private broadcast(message: ToView): void {
    this.views.forEach((post) => post(message));
  }
}

export function isLaunch(request: FromView): boolean {
  return request.method === "webview/message" && request.params.type === "webviewDidLaunch";
}

function interrupt(call: RecentCall): RecentCall {
  if (call.status === "asking") return { ...call, status: "cancelled", output: "The sidecar stopped before this call was approved, so it was not sent." };
  return { ...call, status: "error", progress: undefined, output: "The sidecar stopped during this call. It may have run." };
}
