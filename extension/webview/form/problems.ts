// Why one slot cannot be sent as it is. The sidecar checks the whole again.

import { RE2JS } from "re2js";
import { asNumber, asText } from "../common/loose";
import { count } from "../common/words";
import type { Shape } from "./shape";
import { fits, type Slot } from "./slot";
import { jsonProblem, stringify } from "./value";

type Schema = Shape["schema"];

export function problemOf({ shape, value, required }: Slot): string | undefined {
  if (!value) return required ? "This is required." : undefined;
  if (shape.kind === "union" && fits(shape, value)) return undefined; // its chosen alternative is a slot of its own
  const { schema } = shape;
  switch (value.kind) {
    case "string":
      return stringProblem(schema, value.text);
    case "number":
      return numberProblem(shape, value.text);
    case "json":
      return jsonProblem(value.text);
    case "list":
      if (schema.uniqueItems === true && new Set(value.items.map((item) => stringify(item))).size < value.items.length) return "Two items are the same.";
      return outOfBounds(value.items.length, schema.minItems, schema.maxItems, (bound, n) =>
        shape.kind === "many" ? `Choose ${bound} ${n}.` : `Give ${bound} ${count(n, "item")}.`,
      );
    case "object":
      return undefined;
  }
}

function stringProblem({ format, pattern, minLength, maxLength }: Schema, text: string): string | undefined {
  if (format === "email" && !/^[^\s@]+@[^\s@]+$/.test(text)) return "Enter an email address.";
  if (format === "uri" && !URL.canParse(text)) return "Enter a full address, such as https://example.com.";
  if (!matches(asText(pattern), text)) return `This must match the pattern ${asText(pattern)}`;
  return outOfBounds(Array.from(text).length, minLength, maxLength, (bound, n) => `Enter ${bound} ${count(n, "character")}.`);
}

/** RE2 is what the sidecar checks with, and no pattern can make it hang the page. One that it cannot read is left to the server. */
function matches(pattern: string, text: string): boolean {
  try {
    return !pattern || RE2JS.compile(pattern).test(text);
  } catch {
    return true;
  }
}

function numberProblem({ kind, schema }: Shape, text: string): string | undefined {
  if (!/^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i.test(text.trim())) return "Enter a number, such as 42 or 0.5.";
  const n = Number(text);
  const [above, below, step] = [schema.exclusiveMinimum, schema.exclusiveMaximum, schema.multipleOf].map(asNumber);
  if (kind === "integer" && !Number.isInteger(n)) return "Enter a whole number.";
  if (above !== undefined && n <= above) return `Enter more than ${above}.`;
  if (below !== undefined && n >= below) return `Enter less than ${below}.`;
  if (step && Math.abs(n / step - Math.round(n / step)) > 1e-9) return `Enter a multiple of ${step}.`;
  return outOfBounds(n, schema.minimum, schema.maximum, (bound, limit) => `Enter ${bound} ${limit}.`);
}

function outOfBounds(size: number, min: unknown, max: unknown, say: (bound: string, n: number) => string): string | undefined {
  if (typeof min === "number" && size < min) return say("at least", min);
  return typeof max === "number" && size > max ? say("at most", max) : undefined;
}
