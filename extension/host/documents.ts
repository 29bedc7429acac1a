// Shows resources and prompts in read-only editors. The sidecar keeps a resource current.

import { randomUUID } from "node:crypto";
import { extname } from "node:path/posix";
import * as vscode from "vscode";
import type { CancellationToken } from "vscode-jsonrpc/node";
import type { ViewRequests } from "../shared/messages";
import type { Document, GetPromptParams } from "../shared/protocol";
import { messageOf } from "./errors";
import { MemoryFiles, SCHEME } from "./files";
import type { Sidecar } from "../client/sidecar";

type Source = { resource: ViewRequests["openResource"]["params"] } | { prompt: GetPromptParams };

/** What each tab shows, by its file's id. It outlasts a reload of the window; the content does not. */
type Tabs = Record<string, { source: Source; path: string } | undefined>;

export class Documents implements vscode.Disposable {
  private readonly files = new MemoryFiles({ restore: (uri) => this.restore(uri), release: (id) => this.release(id) });
  private readonly followed = new Map<string, Source>();
  private readonly loading = new Map<string, Promise<Document>>();

  constructor(
    private readonly sidecar: Sidecar,
    private readonly state: vscode.Memento,
  ) {
    sidecar.on("showDocument", (document) => {
      const file = this.files.get(document.documentId);
      if (file) this.files.set(file.uri, document.error ? file.bytes : bytesOf(document), document.error);
    });
    sidecar.onDidStart(() => this.followed.forEach((source, id) => void this.load(id, source)));
  }

  async open(source: Source, token: CancellationToken): Promise<void> {
    const id = Object.keys(this.tabs).find((id) => JSON.stringify(this.tabs[id]?.source) === JSON.stringify(source)) ?? randomUUID();
    const document = await this.load(id, source, token);
    if (document.error) {
      if (!this.tabs[id]) this.release(id);
      if (token.isCancellationRequested) return;
      throw new Error(document.error);
    }
    const path = this.tabs[id]?.path ?? (await pathFor(document.uri, document.mimeType));
    this.files.set(uriOf(id, path), bytesOf(document));
    await this.state.update("documents", { ...this.tabs, [id]: { source, path } });
    // A preview's tab has no tooltip that could say why it is not current.
    await vscode.commands.executeCommand("vscode.open", uriOf(id, path), { preview: false });
  }

  dispose(): void {
    this.files.dispose();
  }

  private get tabs(): Tabs {
    return this.state.get<Tabs>("documents", {});
  }

  private async restore({ authority: id, path }: vscode.Uri): Promise<void> {
    const tab = this.tabs[id];
    if (tab?.path !== path) return;
    const loading = this.loading.get(id) ?? this.load(id, tab.source).finally(() => this.loading.delete(id));
    this.loading.set(id, loading);
    const document = await loading;
    if (this.tabs[id]) this.files.set(uriOf(id, path), document.error ? Buffer.from(document.error) : bytesOf(document), document.error);
  }

  /** Gives the first content. A resource's later ones come as notifications. */
  private async load(documentId: string, source: Source, token?: CancellationToken): Promise<Document> {
    const listeners: ({ dispose(): void } | undefined)[] = [];
    try {
      if ("prompt" in source) {
        const { text } = await this.sidecar.request("prompts/get", source.prompt, token);
        return { documentId, uri: source.prompt.name, mimeType: "text/markdown", text };
      }
      const first = new Promise<Document>((resolve) => {
        listeners.push(
          this.sidecar.on("showDocument", (document) => document.documentId === documentId && resolve(document)),
          token?.onCancellationRequested(() => resolve({ documentId, uri: "", error: "Cancelled." })),
        );
      });
      await this.sidecar.request("webview/message", { ...source.resource, type: "openMcpResource", documentId });
      this.followed.set(documentId, source);
      return await first;
    } catch (error) {
      return { documentId, uri: "", error: messageOf(error) };
    } finally {
      listeners.forEach((listener) => listener?.dispose());
    }
  }

  private release(documentId: string): void {
    void this.state.update("documents", { ...this.tabs, [documentId]: undefined });
    // This fails only with the sidecar, whose documents end with it.
    if (this.followed.delete(documentId)) this.sidecar.request("webview/message", { type: "closeMcpResource", documentId }).catch(() => {});
  }
}

function uriOf(id: string, path: string): vscode.Uri {
  return vscode.Uri.from({ scheme: SCHEME, authority: id, path });
}

function bytesOf({ text = "", blob }: Document): Uint8Array {
  return blob ? Buffer.from(blob, "base64") : Buffer.from(text);
}

/** The name labels the tab, and its extension chooses the editor and the language. */
async function pathFor(source: string, mimeType = ""): Promise<string> {
  const { extension: extensionFor, lookup } = await import("mime-types"); // its tables would slow activation
  const name = (source.split("/").findLast(Boolean) ?? "resource").replace(/[^\p{L}\p{N}._-]+/gu, "_").replace(/^\.+/, "_");
  const extension = extensionFor(mimeType);
  // Servers call many kinds of source code text/plain, and then the name says more than the type does.
  const nameDecides = lookup(name) === mimeType || (extname(name) && !/^(image|audio|video)\/|\/pdf$/.test(mimeType));
  return extension && !nameDecides ? `/${name}.${extension}` : `/${name}`;
}
