// The servers, each with the sandbox that the manual recommends for its kind, and a job.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const root = join(import.meta.dirname, "../..");
// It is kept between runs for its caches, and lies outside the checkout so that no launcher finds our packages.
export const home = join(tmpdir(), "roo-mcp-servers");
export const workspace = join(home, "project");
export const site = "http://site.test";
export const databasePort = 5433;

const chromium = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const python = execFileSync("python3", ["-c", "import sys; print(sys.executable)"], { encoding: "utf8" }).trim();
const npx = (...args) => ({ command: "npx", args: ["-y", ...args] });
const uvx = (...args) => ({ command: "uvx", args });
const official = (name) => `@modelcontextprotocol/server-${name}@2026.8.31`;

/** `calls` are made in order, and the last one's text must match `expect`. */
export const servers = {
  playwright: {
    ...npx("@playwright/mcp@0.0.86", "--headless", "--isolated", "--no-sandbox", "--executable-path", chromium),
    sandbox: { network: ["site.test"] },
    calls: [["browser_navigate", { url: site }], ["browser_evaluate", { function: "() => document.title" }]],
    expect: /A page on loopback/,
  },
  devtools: {
    ...npx("chrome-devtools-mcp@1.13.0", "--headless", "--isolated", "--no-usage-statistics", "--chrome-arg=--no-sandbox", `--executable-path=${chromium}`),
    sandbox: { network: ["site.test"] },
    calls: [["new_page", { url: site }], ["list_pages", {}]],
    expect: /site\.test/,
  },
  git: { ...uvx("mcp-server-git==2026.10.19"), sandbox: { read: ["."] }, calls: [["git_log", { repo_path: workspace }]], expect: /Add a note/ },
  fetch: {
    ...uvx("mcp-server-fetch==2026.10.24"),
    sandbox: { network: ["site.test"] },
    calls: [["fetch", { url: site, raw: true }]],
    expect: /A page on loopback/,
  },
  time: {
    ...uvx("mcp-server-time==2026.10.19"),
    calls: [["convert_time", { source_timezone: "UTC", time: "12:00", target_timezone: "Asia/Tokyo" }]],
    expect: /21:00/,
  },
  fastmcp: {
    ...uvx("--from", "fastmcp==4.2.12", "python", join(workspace, "squares.py")),
    calls: [["squares", { numbers: [2, 3] }]],
    expect: /4,\s*9/,
  },
  sqlite: {
    ...uvx("--with", "mcp<2", "mcp-server-sqlite==2025.4.25", "--db-path", join(workspace, "shop.db")),
    calls: [["read_query", { query: "SELECT name FROM items" }]],
    expect: /teapot/,
  },
  postgres: {
    ...npx("@modelcontextprotocol/server-postgres@0.6.2", `postgresql://shop@127.0.0.1:${databasePort}/postgres`),
    sandbox: { network: true },
    calls: [["query", { sql: "SELECT name FROM items" }]],
    expect: /teapot/,
  },
  tsx: { ...npx("tsx@4.23.18", join(root, "test/servers/greeter.ts")), calls: [["greet", { name: "Ada" }]], expect: /Hello, Ada/ },
  pnpm: {
    command: "pnpm",
    args: ["dlx", official("everything")],
    sandbox: { network: true },
    calls: [["get-sum", { a: 2, b: 3 }]],
    expect: /5/,
  },
  bunx: {
    command: "bunx",
    args: [official("sequential-thinking")],
    sandbox: { network: true },
    calls: [["sequentialthinking", { thought: "First", thoughtNumber: 1, totalThoughts: 1, nextThoughtNeeded: false }]],
    expect: /"thoughtNumber": 1/,
  },
  files: {
    ...npx(official("filesystem"), home),
    sandbox: { read: ["."], write: ["."] },
    calls: [["write_file", { path: join(workspace, "new.txt"), content: "tea" }], ["read_text_file", { path: join(workspace, "new.txt") }]],
    expect: /tea/,
  },
  memory: {
    ...npx(official("memory")),
    calls: [["create_entities", { entities: [{ name: "Ada", entityType: "person", observations: [] }] }], ["search_nodes", { query: "Ada" }]],
    expect: /person/,
  },
};

const passed = Object.entries(process.env).filter(([name]) => /^(PATH|SSL_CERT_.*|NODE_EXTRA_CA_CERTS|npm_config_registry|UV_DEFAULT_INDEX)$/i.test(name));
export const env = { ...Object.fromEntries(passed), HOME: home, UV_PYTHON: python, UV_NATIVE_TLS: "1", ROO_MCP_KEYCHAIN: "off" };

/** Writes the config of one mode, and returns the command line that uses it. */
export function sidecar(mode, ...args) {
  const state = join(home, mode);
  const entry = ({ command, args, sandbox = true }) => ({ command, args, sandbox: mode === "sandboxed" && sandbox, startTimeout: 600, timeout: 180 });
  const mcpServers = Object.fromEntries(Object.entries(servers).map(([name, server]) => [name, entry(server)]));
  mkdirSync(state, { recursive: true });
  writeFileSync(join(state, "mcp_settings.json"), JSON.stringify({ mcpServers }));
  return { command: join(root, "bin/roo-mcp-sidecar"), args: [...args, "--state-dir", state, "--workspace", workspace] };
}
