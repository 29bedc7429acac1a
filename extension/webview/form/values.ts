// Turns what was typed into JSON text. Numbers and nested JSON are copied, not parsed, so every digit survives.

import { asList, asText } from "../common/loose";
import { count } from "../common/words";
import type { Field } from "./fields";

/** What a control holds: its text, or the JSON of each ticked choice. */
export type Entry = string | string[];

/** The entries that the user has touched. It is plain data, so it can be saved. */
export type Draft = Record<string, Entry | undefined>;

/** The prefix keeps a field called "constructor" apart from what every object has. */
export function slotOf(field: Pick<Field, "name">): string {
  return `.${field.name}`;
}

export function entryOf(field: Field, draft: Draft): Entry {
  return draft[slotOf(field)] ?? initialEntry(field);
}

function initialEntry({ kind, format, initial, required, choices }: Field): Entry {
  const offered = (json: string): boolean => choices.some((choice) => choice.value === json);
  if (kind === "many") return asList(initial).map((value) => JSON.stringify(value)).filter(offered);
  if (kind === "boolean") return typeof initial === "boolean" || required ? String(initial === true) : "";
  if (initial === undefined) return "";
  if (kind === "string") return format === "date-time" ? localTime(asText(initial)) : asText(initial);
  const json = JSON.stringify(initial, null, kind === "json" ? 2 : 0);
  return kind === "one" && !offered(json) ? "" : json;
}

/** A date-time control knows no time zones. */
function localTime(timestamp: string): string {
  const time = new Date(timestamp);
  if (Number.isNaN(time.getTime())) return "";
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** Why the field cannot be sent as it is, if so. */
export function problemOf(field: Field, draft: Draft): string | undefined {
  const entry = entryOf(field, draft);
  if (isLeftOut(field, draft)) return field.required ? "This is required." : undefined;
  if (Array.isArray(entry)) return outOfBounds(field, entry.length, (bound, n) => `Choose ${bound} ${n}.`);
  switch (field.kind) {
    case "string":
      return formatProblem(field.format, entry) ?? outOfBounds(field, Array.from(entry).length, (bound, n) => `Enter ${bound} ${count(n, "character")}.`);
    case "integer":
    case "number":
      if (!/^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i.test(entry.trim())) return "Enter a number, such as 42 or 0.5.";
      if (field.kind === "integer" && !Number.isInteger(Number(entry))) return "Enter a whole number.";
      return outOfBounds(field, Number(entry), (bound, n) => `Enter ${bound} ${n}.`);
    default:
      return jsonProblem(entry);
  }
}

function isLeftOut(field: Field, draft: Draft): boolean {
  const entry = entryOf(field, draft);
  // No ticks is an answer once the user has taken a default's away.
  if (Array.isArray(entry)) return entry.length === 0 && !field.required && initialEntry(field).length === 0;
  return (field.kind === "string" ? entry : entry.trim()) === "";
}

function outOfBounds({ min, max }: Field, size: number, say: (bound: string, n: number) => string): string | undefined {
  if (min !== undefined && size < min) return say("at least", min);
  return max !== undefined && size > max ? say("at most", max) : undefined;
}

function formatProblem(format: string, text: string): string | undefined {
  if (format === "email" && !/^[^\s@]+@[^\s@]+$/.test(text)) return "Enter an email address.";
  if (format === "uri" && !URL.canParse(text)) return "Enter a full address, such as https://example.com.";
  if (format === "date-time" && Number.isNaN(Date.parse(text))) return "Enter a date and a time.";
  return undefined;
}

export function jsonProblem(text: string): string | undefined {
  try {
    JSON.parse(text);
    return undefined;
  } catch (error) {
    return `This is not JSON: ${(error as Error).message}`;
  }
}

/** The object that the form stands for, without the fields that are empty or have a problem. */
export function toJson(fields: Field[], draft: Draft): string {
  const members = fields
    .filter((field) => !isLeftOut(field, draft) && !problemOf(field, draft))
    .map((field) => `  ${JSON.stringify(field.name)}: ${valueJson(field, draft)}`);
  return members.length === 0 ? "{}" : `{\n${members.join(",\n")}\n}`;
}

function valueJson(field: Field, draft: Draft): string {
  const entry = entryOf(field, draft);
  if (Array.isArray(entry)) return `[${entry.join(", ")}]`;
  if (field.kind !== "string") return entry.trim();
  if (field.format !== "date-time") return JSON.stringify(entry);
  return JSON.stringify(draft[slotOf(field)] === undefined ? field.initial : new Date(entry));
}
