// Read-only files that live in memory. The authority of a URI is its file's id, which cannot be guessed.

import * as vscode from "vscode";

export interface File {
  uri: vscode.Uri;
  bytes: Uint8Array;
  /** An editor reloads only when this has moved on. */
  mtime: number;
  /** Why it may be out of date. */
  problem?: string;
}

export const SCHEME = "roo-mcp";

export class MemoryFiles implements vscode.FileSystemProvider, vscode.FileDecorationProvider, vscode.Disposable {
  private readonly files = new Map<string, File>();
  private readonly changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  private readonly decorated = new vscode.EventEmitter<vscode.Uri>();
  private readonly registrations: vscode.Disposable;

  readonly onDidChangeFile = this.changed.event;
  readonly onDidChangeFileDecorations = this.decorated.event;

  /** `restore` may set a file that a tab asks for after a reload. `release` hears of one that no tab shows any more. */
  constructor(private readonly owner: { restore(uri: vscode.Uri): Promise<void>; release(id: string): void }) {
    this.registrations = vscode.Disposable.from(
      vscode.workspace.registerFileSystemProvider(SCHEME, this, { isReadonly: true, isCaseSensitive: true }),
      vscode.window.registerFileDecorationProvider(this),
      vscode.window.tabGroups.onDidChangeTabs(({ closed }) => closed.forEach((tab) => this.release(uriOf(tab)))),
    );
  }

  get(id: string): File | undefined {
    return this.files.get(id);
  }

  set(uri: vscode.Uri, bytes: Uint8Array, problem?: string): void {
    const mtime = Math.max(Date.now(), (this.get(uri.authority)?.mtime ?? 0) + 1);
    this.files.set(uri.authority, { uri, bytes, mtime, problem });
    this.changed.fire([{ type: vscode.FileChangeType.Changed, uri }]);
    this.decorated.fire(uri);
  }

  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    const { bytes, mtime } = await this.find(uri);
    return { type: vscode.FileType.File, ctime: mtime, mtime, size: bytes.length };
  }

  readFile = async (uri: vscode.Uri) => (await this.find(uri)).bytes;
  readDirectory = () => [];
  watch = () => vscode.Disposable.from();
  createDirectory = refuse;
  writeFile = refuse;
  delete = refuse;
  rename = refuse;

  provideFileDecoration(uri: vscode.Uri): vscode.FileDecoration | undefined {
    const problem = uri.scheme === SCHEME && this.get(uri.authority)?.problem;
    return problem ? new vscode.FileDecoration("!", `Not current. ${problem}`, new vscode.ThemeColor("list.warningForeground")) : undefined;
  }

  dispose(): void {
    this.registrations.dispose();
  }

  private async find(uri: vscode.Uri): Promise<File> {
    if (!this.get(uri.authority)) await this.owner.restore(uri);
    const file = this.get(uri.authority);
    if (file?.uri.path !== uri.path) throw vscode.FileSystemError.FileNotFound(uri);
    return file;
  }

  private release(uri?: vscode.Uri): void {
    if (uri?.scheme !== SCHEME) return;
    if (vscode.window.tabGroups.all.some(({ tabs }) => tabs.some((tab) => uriOf(tab)?.authority === uri.authority))) return;
    this.files.delete(uri.authority);
    this.owner.release(uri.authority);
  }
}

function uriOf({ input }: vscode.Tab): vscode.Uri | undefined {
  return input instanceof vscode.TabInputText || input instanceof vscode.TabInputCustom ? input.uri : undefined;
}

function refuse(uri: vscode.Uri): never {
  throw vscode.FileSystemError.NoPermissions(uri);
}
