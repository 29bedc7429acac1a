// Reads an object's JSON Schema as a list of form fields.

import { asList, asNumber, asRecord, asText } from "../common/loose";

export interface Choice {
  /** The value as JSON. */
  value: string;
  title: string;
}

export interface Field {
  name: string;
  title: string;
  description: string;
  required: boolean;
  /** Whatever no simpler control fits is "json". */
  kind: "string" | "number" | "integer" | "boolean" | "one" | "many" | "json";
  /** The type in words. */
  type: string;
  format: string;
  choices: Choice[];
  initial: unknown;
  /** The bounds of a number, of a string's length or of the number of choices. */
  min?: number;
  max?: number;
}

type Schema = Record<string, unknown>;

const boundKeywords: Partial<Record<Field["kind"], [string, string]>> = {
  string: ["minLength", "maxLength"],
  number: ["minimum", "maximum"],
  integer: ["minimum", "maximum"],
  many: ["minItems", "maxItems"],
};

export function fieldsOf(objectSchema: unknown): Field[] {
  const { properties, required } = asRecord(objectSchema);
  const requiredNames = new Set(asList(required));
  return Object.entries(asRecord(properties)).map(([name, property]) => {
    const schema = withoutNull(asRecord(property));
    const kind = kindOf(schema);
    const [min, max] = boundKeywords[kind]?.map((keyword) => asNumber(schema[keyword])) ?? [];
    return {
      name,
      title: asText(schema.title) || name,
      description: asText(schema.description),
      required: requiredNames.has(name),
      kind,
      type: typeInWords(schema),
      format: asText(schema.format),
      choices: choicesOf(kind === "many" ? asRecord(schema.items) : schema),
      initial: schema.default ?? undefined,
      min,
      max,
    };
  });
}

/** "A string or null" is how many servers say "an optional string". */
function withoutNull(schema: Schema): Schema {
  const types = asList(schema.type).filter((type) => type !== "null");
  if (types.length === 1) return { ...schema, type: types[0] };
  const variants = asList(schema.anyOf).filter((variant) => asRecord(variant).type !== "null");
  return variants.length === 1 ? { ...asRecord(variants[0]), ...schema } : schema;
}

function kindOf(schema: Schema): Field["kind"] {
  if (choicesOf(schema).length > 0) return "one";
  const { type } = schema;
  if (type === "array" && choicesOf(asRecord(schema.items)).length > 0) return "many";
  return type === "string" || type === "number" || type === "integer" || type === "boolean" ? type : "json";
}

/** MCP has three spellings: `enum`, `enum` with `enumNames`, and a union of titled constants. */
function choicesOf(schema: Schema): Choice[] {
  const choice = (value: unknown, title: unknown): Choice => ({
    value: JSON.stringify(value),
    title: asText(title) || asText(value) || JSON.stringify(value),
  });
  if (Array.isArray(schema.enum)) return schema.enum.map((value, i) => choice(value, asList(schema.enumNames)[i]));
  const variants = asList(schema.oneOf ?? schema.anyOf).map(asRecord);
  return variants.every((variant) => "const" in variant) ? variants.map((variant) => choice(variant.const, variant.title)) : [];
}

function typeInWords(schema: Schema): string {
  const itemType = asText(asRecord(schema.items).type);
  if (schema.type === "array" && itemType) return `${itemType}[]`;
  const types = [schema.type, ...asList(schema.anyOf ?? schema.oneOf).map((variant) => asRecord(variant).type)];
  return [...new Set(types.flat().map(asText).filter(Boolean))].join(" | ") || (choicesOf(schema).length > 0 ? "choice" : "JSON");
}
