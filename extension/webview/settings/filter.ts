// Finds what holds every word of a filter in its name or its description, best match first.

import type { McpServer } from "../../shared/protocol";
import { asRecord, asText } from "../common/loose";

export type Lists = Pick<McpServer, "tools" | "resources" | "resourceTemplates" | "prompts">;

/** A tool, resource or prompt that matches. */
export interface Found {
  tab: "tools" | "resources" | "prompts";
  id: string;
  name: string;
  description: string;
  rank: number;
}

export interface Match {
  server: McpServer;
  /** Empty when the server's own name matches. */
  found: Found[];
}

const noMatch = Infinity;

export function wordsOf(filter: string): string[] {
  return filter.toLowerCase().split(/\s+/).filter(Boolean);
}

/** Lower is better: the whole name, its start, a part of it, and then the other text. */
function rankOf(item: unknown, words: string[]): number {
  const { name, title, description, uri, uriTemplate } = asRecord(item);
  const ownName = asText(name).toLowerCase();
  if (words.length === 0 || ownName === words.join(" ")) return 0;
  if (words.every((word) => ownName.includes(word))) return ownName.startsWith(words[0] ?? "") ? 1 : 2;
  const text = [name, title, description, uri, uriTemplate].map(asText).join(" ").toLowerCase();
  return words.every((word) => text.includes(word)) ? 3 : noMatch;
}

export function filterLists({ tools, resources, resourceTemplates, prompts }: Lists, filter: string): Lists {
  const words = wordsOf(filter);
  const best = <Item>(items: Item[]): Item[] =>
    items
      .map((item) => ({ item, rank: rankOf(item, words) }))
      .filter(({ rank }) => rank !== noMatch)
      .sort((a, b) => a.rank - b.rank)
      .map(({ item }) => item);
  return { tools: best(tools), resources: best(resources), resourceTemplates: best(resourceTemplates), prompts: best(prompts) };
}

export function search(servers: McpServer[], filter: string): Match[] {
  const words = wordsOf(filter);
  const matches = servers.flatMap((server): Match[] => {
    const missing = words.filter((word) => !server.name.toLowerCase().includes(word));
    // A server called "search" may also have a tool of that name.
    const found = words.length === 0 ? [] : contentsOf(server, missing.length > 0 ? missing : words).filter(({ rank }) => missing.length > 0 || rank === 0);
    return missing.length === 0 || found.length > 0 ? [{ server, found }] : [];
  });
  return matches.sort((a, b) => (a.found[0]?.rank ?? 0) - (b.found[0]?.rank ?? 0));
}

function contentsOf(server: McpServer, words: string[]): Found[] {
  const matching = (tab: Found["tab"], items: unknown[], idField: string): Found[] =>
    items.flatMap((item) => {
      const { name, description, [idField]: id } = asRecord(item);
      const rank = rankOf(item, words);
      return rank === noMatch ? [] : { tab, id: asText(id), name: asText(name) || asText(id), description: asText(description).slice(0, 200), rank };
    });
  return [
    ...matching("tools", server.tools, "name"),
    ...matching("resources", server.resources, "uri"),
    ...matching("resources", server.resourceTemplates, "uriTemplate"),
    ...matching("prompts", server.prompts, "name"),
  ].sort((a, b) => a.rank - b.rank);
}
