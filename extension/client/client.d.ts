// The types of roo-mcp-sidecar/client, which connect.js implements. See docs/embedding.md.
//
// This folder is JavaScript with checked types, so that an install from a git URL needs no build step.
// Nothing in it imports vscode.

import type { CancellationToken, RooMcpApi } from "../api";
import type { HostRequests, InitializeParams } from "../shared/protocol";

export type * from "../api";
export type * from "../shared/protocol";

/** Answers to the sidecar's requests. The token is cancelled when the sidecar withdraws a request, or exits. */
export type Handlers = {
  [M in keyof HostRequests]?: (
    params: HostRequests[M]["params"],
    token: CancellationToken,
  ) => HostRequests[M]["result"] | PromiseLike<HostRequests[M]["result"]>;
};

export interface ConnectOptions extends InitializeParams, Handlers {
  /** The path of the binary. The default is `binaryPath()`. */
  binary?: string;
  /** Receives the sidecar's stderr, and a line for each start and exit. */
  log?: (line: string) => void;
}

export interface Client extends RooMcpApi {
  /** Stops the sidecar and its servers. Until then they keep Node running. */
  close(): Promise<void>;
}

/** Starts a sidecar, without waiting for its servers. It is restarted if it crashes. */
export function connect(options?: ConnectOptions): Promise<Client>;

/** The path of this platform's binary. In an install from source, the first call builds it with Go. */
export function binaryPath(): string;
