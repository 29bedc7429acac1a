// Turns what the user attached to a chat message into text for the model.

import * as vscode from "vscode";

const MAX_CHARS = 100_000;

/** `warn` tells the user of anything that the model does not get in full. */
export async function readAttachments(references: readonly vscode.ChatPromptReference[], warn: (note: string) => void): Promise<string[]> {
  const texts: string[] = [];
  for (const { id, value } of references) {
    const text = await describe(value, warn).catch(() => undefined);
    if (text) texts.push(text);
    else warn(`The attachment ${id} could not be read as text, so the model did not get it.`);
  }
  return texts;
}

async function describe(value: unknown, warn: (note: string) => void): Promise<string | undefined> {
  if (typeof value === "string") return `Attached: ${value}`;
  const { uri, range } = value instanceof vscode.Location ? value : { uri: value, range: undefined };
  if (!(uri instanceof vscode.Uri)) return undefined;
  const name = uri.scheme === "file" ? uri.fsPath : uri.toString(true);
  const isEdited = vscode.workspace.textDocuments.some((document) => document.isDirty && document.uri.toString() === uri.toString());
  // The model can read a saved file with a tool. Anything else exists only in the editor.
  if (uri.scheme === "file" && !range && !isEdited) return `Attached file: ${name}`;

  const text = (await vscode.workspace.openTextDocument(uri)).getText(range);
  const title = range ? `lines ${range.start.line + 1} to ${range.end.line + 1} of ${name}` : name;
  if (text.length <= MAX_CHARS) return `Attached, ${title}:\n${text}`;
  warn(`The model got only the first ${MAX_CHARS.toLocaleString("en")} characters of ${title}.`);
  return `Attached, the first ${MAX_CHARS} characters of ${title}:\n${text.slice(0, MAX_CHARS)}`;
}
