// Finds what holds every word of the filter in its name or its description.

import type { McpServer } from "../../shared/protocol";
import { asRecord, asText } from "../common/loose";

export type Lists = Pick<McpServer, "tools" | "resources" | "resourceTemplates" | "prompts">;

export interface Match {
  server: McpServer;
  /** Set when the server is listed only for these of its contents. */
  found?: Lists;
}

export function search(servers: McpServer[], filter: string): Match[] {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  return servers.flatMap((server): Match[] => {
    const missing = words.filter((word) => !server.name.toLowerCase().includes(word));
    if (missing.length === 0) return [{ server }];
    const matching = <Item>(items: Item[]): Item[] =>
      items.filter((item) => {
        const { name, title, description, uri, uriTemplate } = asRecord(item);
        const text = [name, title, description, uri, uriTemplate].map(asText).join(" ").toLowerCase();
        return missing.every((word) => text.includes(word));
      });
    const { tools, resources, resourceTemplates, prompts } = server;
    const found = { tools: matching(tools), resources: matching(resources), resourceTemplates: matching(resourceTemplates), prompts: matching(prompts) };
    return Object.values(found).some((items) => items.length > 0) ? [{ server, found }] : [];
  });
}
