import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const root = join(import.meta.dirname, "../..");
export const packages = join(root, "node_modules/@modelcontextprotocol");

/** Makes a config with two real servers, and returns how to start a gateway on it. */
export function newWorld() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "gateway-client-")));
  const workspace = join(dir, "workspace");
  const note = join(workspace, "note.txt");
  mkdirSync(workspace);
  writeFileSync(note, "a note on disk");
  const server = (name, ...args) => ({ command: process.execPath, args: [join(packages, name, "dist/index.js"), ...args] });
  const mcpServers = {
    everything: { ...server("server-everything"), alwaysAllow: ["*"], alwaysAllowResources: true },
    files: server("server-filesystem", workspace),
  };
  writeFileSync(join(dir, "mcp_settings.json"), JSON.stringify({ mcpServers }));
  return {
    dir,
    workspace,
    note,
    command: join(root, "bin/roo-mcp-sidecar"),
    args: ["gateway", "--state-dir", dir, "--workspace", workspace],
    remove: () => rmSync(dir, { recursive: true, force: true }),
  };
}
