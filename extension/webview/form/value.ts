// What a form holds: JSON in which numbers stay as they were typed, so every digit survives, and so does a half-typed one.
// It is plain data, so it can be saved.

import { isRecord } from "../common/loose";

/** The kind "json" is JSON's own text: true, false, null, or whatever was typed in a JSON box. */
export interface Scalar {
  kind: "string" | "number" | "json";
  text: string;
}

export type Value = (Scalar | { kind: "list"; items: Value[] } | { kind: "object"; members: [string, Value][] }) & {
  /** The alternative of a union that the user chose for it. */
  variant?: number;
};

/** Throws for text that is not JSON. */
export function parse(json: string): Value {
  return JSON.parse(json, (_name, parsed: unknown, context?: { source?: string }): Value => {
    if (Array.isArray(parsed)) return { kind: "list", items: parsed as Value[] };
    if (isRecord(parsed)) return { kind: "object", members: Object.entries(parsed) as [string, Value][] };
    if (typeof parsed === "string") return { kind: "string", text: parsed };
    return { kind: typeof parsed === "number" ? "number" : "json", text: context?.source ?? JSON.stringify(parsed) };
  }) as Value;
}

/** Lays the value out as JSON.stringify does with an indent of 2. */
export function stringify(value: Value, indent = ""): string {
  const inner = `${indent}  `;
  const enclose = (open: string, lines: string[], close: string): string =>
    lines.length === 0 ? open + close : `${open}\n${inner}${lines.join(`,\n${inner}`)}\n${indent}${close}`;
  switch (value.kind) {
    case "list":
      return enclose("[", value.items.map((item) => stringify(item, inner)), "]");
    case "object":
      return enclose("{", value.members.map(([name, member]) => `${JSON.stringify(name)}: ${stringify(member, inner)}`), "}");
    case "string":
      return JSON.stringify(value.text);
    default:
      return value.text.trim() || "null";
  }
}

export function memberOf(value: Value | undefined, name: string): Value | undefined {
  return value?.kind === "object" ? value.members.find(([other]) => other === name)?.[1] : undefined;
}

export function jsonProblem(text: string): string | undefined {
  try {
    parse(text);
    return undefined;
  } catch (error) {
    return `This is not JSON: ${(error as Error).message}`;
  }
}
