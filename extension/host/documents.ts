// Shows resources and prompts in read-only editors.

import { extname } from "node:path/posix";
import * as vscode from "vscode";
import type { RooMcpApi } from "../api";
import type { ViewRequests } from "../shared/messages";
import type { GetPromptParams, Resource, ResourceContents } from "../shared/protocol";
import { messageOf } from "./errors";
import { MemoryFiles } from "./files";
import { keyOf } from "./subscriptions";

interface Followed {
  resource: Resource;
  file: vscode.Uri;
  subscription?: Promise<{ dispose(): void } | undefined>;
  reading: boolean;
  stale: boolean;
}

export class Documents implements vscode.Disposable {
  private readonly files = new MemoryFiles("roo-mcp");
  private readonly followed = new Map<string, Followed>();

  constructor(
    private readonly api: RooMcpApi,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.files.onDidClose((file) => this.unfollow(file));
  }

  async openResource(params: ViewRequests["openResource"]["params"]): Promise<void> {
    const { uri, contents } = await this.read(params);
    const resource = { serverName: params.serverName, uri };
    const { bytes, mimeType } = asFile(contents);
    const name = await fileName(uri, mimeType);
    const known = this.followed.get(keyOf(resource));
    const entry: Followed = known ?? { resource, file: this.files.newUri(name), reading: false, stale: false };
    this.files.set(entry.file, bytes);
    if (!known) {
      this.followed.set(keyOf(resource), entry);
      entry.subscription = this.subscribe(entry);
    }
    await vscode.commands.executeCommand("vscode.open", entry.file);
  }

  async openPrompt(params: GetPromptParams): Promise<void> {
    const { text } = await this.api.getPrompt(params);
    const file = this.files.newUri(await fileName(params.name, "text/markdown"));
    this.files.set(file, Buffer.from(text));
    await vscode.commands.executeCommand("vscode.open", file);
  }

  dispose(): void {
    this.files.dispose();
  }

  /** The click that opened the resource is the approval. */
  private async read(params: ViewRequests["openResource"]["params"]) {
    const result = await this.api.readResource(params, { askApproval: () => ({ approved: true }) });
    if (result.status !== "completed") throw new Error(result.summary ?? result.text);
    return result;
  }

  /** Updates that arrive during a read lead to one more read, however many they are. */
  private async refresh(entry: Followed): Promise<void> {
    entry.stale = true;
    if (entry.reading) return;
    entry.reading = true;
    try {
      while (entry.stale) {
        entry.stale = false;
        const { contents } = await this.read(entry.resource);
        if (this.followed.get(keyOf(entry.resource)) !== entry) return;
        this.files.set(entry.file, asFile(contents).bytes);
      }
    } catch (error) {
      this.log.warn(`Cannot read ${entry.resource.uri} again: ${messageOf(error)}`);
    } finally {
      entry.reading = false;
    }
  }

  private async subscribe(entry: Followed): NonNullable<Followed["subscription"]> {
    try {
      return await this.api.subscribe(entry.resource, () => void this.refresh(entry));
    } catch (error) {
      this.log.info(`${entry.resource.uri} will not follow updates: ${messageOf(error)}`);
      return undefined;
    }
  }

  private unfollow(closed: vscode.Uri): void {
    for (const [key, { file, subscription }] of this.followed) {
      if (file.toString() !== closed.toString()) continue;
      this.followed.delete(key);
      void subscription?.then((active) => active?.dispose());
    }
  }
}

/** A resource of several parts is shown as MCP's own list of them. */
function asFile(contents: ResourceContents[]): { bytes: Uint8Array; mimeType?: string } {
  const [only] = contents;
  if (!only || contents.length > 1) return { bytes: Buffer.from(JSON.stringify(contents, null, 2)), mimeType: "application/json" };
  return { bytes: only.blob ? Buffer.from(only.blob, "base64") : Buffer.from(only.text ?? ""), mimeType: only.mimeType };
}

/** The name labels the tab, and its extension chooses the editor and the language. */
async function fileName(source: string, mimeType?: string): Promise<string> {
  const { extension: extensionFor } = await import("mime-types"); // its tables would slow activation
  const name = (source.split("/").findLast(Boolean) ?? "resource").replace(/[^\p{L}\p{N}._-]+/gu, "_").replace(/^\.+/, "_");
  const extension = !extname(name) && extensionFor(mimeType ?? "");
  return extension ? `${name}.${extension}` : name;
}
