// What the user sees of one turn.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { CallResult, McpServer, SaveParams } from "../../shared/protocol";
import { messageOf } from "../errors";
import type { Sidecar } from "../../client/sidecar";

const MAX_SHOWN_CHARS = 1000;
const MAX_SHOWN_LINES = 12;
/** VS Code cuts Markdown off at 100,000 characters. */
const MAX_INLINE_IMAGE_CHARS = 99_000;

const outcomes: Record<CallResult["status"], string> = {
  completed: "Ran",
  error: "Failed:",
  denied: "Denied:",
  invalid: "Invalid call:",
};

const remedyLabels: Partial<Record<NonNullable<McpServer["remedy"]>, string>> = {
  consent: "Review",
  trust: "Manage trust for",
  secret: "Enter the secret of",
  login: "Sign in to",
};

export class Report {
  private lastProgress = "";

  constructor(
    private readonly stream: vscode.ChatResponseStream,
    private readonly sidecar: Sidecar,
  ) {}

  modelText(markdown: string): void {
    this.stream.markdown(markdown);
  }

  note(text: string): void {
    this.block(`<p>${escape(text)}</p>`);
  }

  progress(tool: string, message?: string): void {
    const line = `Calling ${tool}…${message ? ` ${message.slice(0, 200)}` : ""}`;
    // It is rendered as Markdown.
    if (line !== this.lastProgress) this.stream.progress(new vscode.MarkdownString().appendText(line).value);
    this.lastProgress = line;
  }

  /**
   * Names each server that waits for the user, with the button that lets it go on.
   * The buttons come last, since VS Code folds away whatever precedes a reply's last run of text.
   */
  waitingServers(servers: McpServer[]): void {
    const buttons: vscode.Command[] = [];
    for (const { name, source, projectPath, remedy, stateText } of servers) {
      const label = remedy && remedyLabels[remedy];
      if (!label) continue;
      this.block(`<p>The server <b>${escape(name)}</b> ${escape(stateText.toLowerCase())}.</p>`);
      buttons.push({ title: `${label} ${name}`, command: "rooMcp.applyRemedy", arguments: [remedy, { serverName: name, source, projectPath }] });
    }
    buttons.forEach((button) => this.stream.button(button));
  }

  async result(tool: string, result: CallResult): Promise<void> {
    this.lastProgress = "";
    const text = result.summary ?? result.text;
    const shown = text.slice(0, MAX_SHOWN_CHARS).split("\n", MAX_SHOWN_LINES).join("\n");
    const isCut = shown.length < text.trimEnd().length;
    // A code block would not wrap its lines.
    const quote = `<blockquote><code>${escape(shown.trimEnd())}${isCut ? "…" : ""}</code></blockquote>`;
    this.block(`<p><b>${result.cancelled ? "Cancelled:" : outcomes[result.status]}</b> ${escape(tool)}</p>${quote}`);
    if (result.outputFile) this.link("Whole output", result.outputFile);
    else if (isCut) await this.saveAndLink("Whole output", { text });
    result.files?.forEach((file) => this.link("File", file));

    for (const [i, dataUrl] of result.images.entries()) {
      const name = `Image ${i + 1}`;
      if (dataUrl.length <= MAX_INLINE_IMAGE_CHARS && /^data:image\/[\w.+-]+;base64,[\w+/=]+$/.test(dataUrl)) this.block(`![${name}](${dataUrl})`);
      await this.saveAndLink(name, { dataUrl });
    }
    if (result.appNote) this.note(result.appNote);
  }

  private async saveAndLink(title: string, content: SaveParams): Promise<void> {
    try {
      this.link(title, (await this.sidecar.request("outputs/save", content)).path);
    } catch (error) {
      this.block(`<p>${title} cannot be shown: ${escape(messageOf(error))}</p>`);
    }
  }

  /** A link joins the Markdown before it, and shows only the file's name. */
  private link(title: string, path: string): void {
    this.block(`${title}: `);
    this.stream.anchor(vscode.Uri.file(path));
  }

  /**
   * VS Code merges neighbouring Markdown unless its base differs, and draws it anew at each word.
   * Apart, a block keeps the user's selection, has the limit on length to itself, and cannot fall into a fence that the model left open.
   */
  private block(markup: string): void {
    const markdown = new vscode.MarkdownString(markup);
    markdown.supportHtml = true;
    markdown.baseUri = vscode.Uri.from({ scheme: "roo-mcp", authority: randomUUID() });
    this.stream.markdown(markdown);
  }
}

/** For HTML on one line, within which Markdown means nothing. */
function escape(text: string): string {
  return text.replace(/[&<>$]/g, (char) => `&#${char.charCodeAt(0)};`).replace(/\r\n?|\n/g, "<br>");
}
