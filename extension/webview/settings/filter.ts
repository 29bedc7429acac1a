// Finds the servers and tools that hold every word of the filter.

import type { McpServer, McpTool } from "../../shared/protocol";
import { asText } from "../common/loose";

export interface Match {
  server: McpServer;
  /** Set when the server is listed only for these tools. */
  tools?: McpTool[];
}

export function search(servers: McpServer[], filter: string): Match[] {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  return servers.flatMap((server): Match[] => {
    const own = `${server.name} ${server.stateText}`.toLowerCase();
    const missing = words.filter((word) => !own.includes(word));
    if (missing.length === 0) return [{ server }];
    const tools = server.tools.filter((tool) => {
      const text = `${tool.name} ${asText(tool.description)}`.toLowerCase();
      return missing.every((word) => text.includes(word));
    });
    return tools.length > 0 ? [{ server, tools }] : [];
  });
}
