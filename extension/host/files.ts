// Read-only files that live in memory for as long as a tab shows them. A URI
// only looks a file up, so following a link to one reads nothing from a server.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";

export class MemoryFiles implements vscode.FileSystemProvider, vscode.Disposable {
  private readonly files = new Map<string, { bytes: Uint8Array; mtime: number }>();
  private readonly changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  private readonly closed = new vscode.EventEmitter<vscode.Uri>();
  private readonly registrations: vscode.Disposable;

  readonly onDidChangeFile = this.changed.event;
  readonly onDidClose = this.closed.event;

  constructor(private readonly scheme: string) {
    this.registrations = vscode.Disposable.from(
      vscode.workspace.registerFileSystemProvider(scheme, this, { isReadonly: true, isCaseSensitive: true }),
      vscode.window.tabGroups.onDidChangeTabs(({ closed }) => closed.forEach((tab) => this.release(uriOf(tab)))),
    );
  }

  newUri(name: string): vscode.Uri {
    return vscode.Uri.from({ scheme: this.scheme, authority: randomUUID(), path: `/${name}` });
  }

  set(uri: vscode.Uri, bytes: Uint8Array): void {
    // An editor reloads only when the time has moved on.
    const mtime = Math.max(Date.now(), (this.files.get(uri.toString())?.mtime ?? 0) + 1);
    this.files.set(uri.toString(), { bytes, mtime });
    this.changed.fire([{ type: vscode.FileChangeType.Changed, uri }]);
  }

  stat(uri: vscode.Uri): vscode.FileStat {
    const { bytes, mtime } = this.find(uri);
    return { type: vscode.FileType.File, ctime: mtime, mtime, size: bytes.length };
  }

  readFile = (uri: vscode.Uri) => this.find(uri).bytes;
  readDirectory = () => [];
  watch = () => vscode.Disposable.from();
  createDirectory = refuse;
  writeFile = refuse;
  delete = refuse;
  rename = refuse;

  dispose(): void {
    this.registrations.dispose();
  }

  private find(uri: vscode.Uri) {
    // The image viewer adds a query to defeat its cache.
    const file = this.files.get(uri.with({ query: "" }).toString());
    if (!file) throw vscode.FileSystemError.FileNotFound(uri);
    return file;
  }

  private release(uri?: vscode.Uri): void {
    if (uri?.scheme !== this.scheme) return;
    const shown = vscode.window.tabGroups.all.some(({ tabs }) => tabs.some((tab) => uriOf(tab)?.toString() === uri.toString()));
    if (!shown && this.files.delete(uri.toString())) this.closed.fire(uri);
  }
}

function uriOf({ input }: vscode.Tab): vscode.Uri | undefined {
  return input instanceof vscode.TabInputText || input instanceof vscode.TabInputCustom ? input.uri : undefined;
}

function refuse(uri: vscode.Uri): never {
  throw vscode.FileSystemError.NoPermissions(uri);
}
