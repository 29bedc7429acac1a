import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const root = join(import.meta.dirname, "../..");
export const packages = join(root, "node_modules/@modelcontextprotocol");

export const realServer = (name, ...args) => ({ command: process.execPath, args: [join(packages, name, "dist/index.js"), ...args] });

/** Makes a config, by default with two real servers, and returns how to start a gateway on it. */
export function newWorld(servers) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "gateway-client-")));
  const workspace = join(dir, "workspace");
  const note = join(workspace, "note.txt");
  mkdirSync(workspace);
  writeFileSync(note, "a note on disk");
  const configure = (mcpServers) => writeFileSync(join(dir, "mcp_settings.json"), JSON.stringify({ mcpServers }));
  configure(
    servers ?? {
      everything: { ...realServer("server-everything"), alwaysAllow: ["*"], alwaysAllowResources: true },
      files: realServer("server-filesystem", workspace),
    },
  );
  return {
    dir,
    workspace,
    note,
    configure,
    command: join(root, "bin/roo-mcp-sidecar"),
    args: ["gateway", "--state-dir", dir, "--workspace", workspace],
    remove: () => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }),
  };
}
