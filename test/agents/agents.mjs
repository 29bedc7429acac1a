import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { converse, startModel } from "./model.mjs";

const modules = join(import.meta.dirname, "../../.tools/agents/node_modules");
const prompt = "Use your tools.";

// Each returns its name for `connect`, its files before that, how it would be given a server
// of its own with one tool denied, and the command line that runs it headless. Install scripts are off, so binaries are named by their package.
export const agents = {
  "Claude Code": ({ url }) => ({
    client: "claude-code",
    own: (files) => ({
      ".claude.json": JSON.stringify({ mcpServers: { files } }),
      ".claude/settings.json": JSON.stringify({ permissions: { allow: ["mcp__files__read_text_file"], deny: ["mcp__files__write_file"] } }),
    }),
    env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "none", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", ENABLE_TOOL_SEARCH: "false" },
    command: [join(modules, `@anthropic-ai/claude-code-linux-${process.arch}/claude`), "-p", prompt],
  }),

  Codex: ({ url, flags = [] }) => {
    const settings = ["mcp_servers.roo.required=true"];
    const table = ({ command, args }) =>
      `[mcp_servers.files]\ncommand = "${command}"\nargs = ${JSON.stringify(args)}\ndisabled_tools = ["write_file"]\n` +
      `[mcp_servers.files.tools.read_text_file]\napproval_mode = "approve"\n`;
    return {
      client: "codex",
      own: (files, before) => ({ ".codex/config.toml": before[".codex/config.toml"] + table(files) }),
      files: {
        ".codex/config.toml": `model = "scripted"\nmodel_provider = "scripted"\n[model_providers.scripted]\nname = "scripted"\nbase_url = "${url}"\nwire_api = "responses"\n`,
      },
      command: [join(modules, ".bin/codex"), "exec", "--skip-git-repo-check", ...flags, ...settings.flatMap((setting) => ["-c", setting]), prompt],
    };
  },

  "Gemini CLI": ({ url, approves }) => ({
    client: "gemini",
    own: (files, before) => adding(before, ".gemini/settings.json", { mcpServers: { files: { ...files, excludeTools: ["write_file"] } } }),
    env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "none", GEMINI_CLI_TRUST_WORKSPACE: "true", GEMINI_CLI_NO_RELAUNCH: "true" },
    files: { ".gemini/settings.json": JSON.stringify({ security: { auth: { selectedType: "gemini-api-key" } } }) },
    command: [join(modules, ".bin/gemini"), "--model", "gemini-2.5-pro", "--approval-mode", approves ? "yolo" : "default", "-p", prompt],
  }),

  opencode: ({ url }) => ({
    client: "opencode",
    own: ({ command, args }, before) =>
      adding(before, ".config/opencode/opencode.json", { mcp: { files: { type: "local", command: [command, ...args] } }, tools: { files_write_file: false } }),
    env: { OPENCODE_DISABLE_MODELS_FETCH: "true", OPENCODE_DISABLE_DEFAULT_PLUGINS: "true" },
    files: {
      ".config/opencode/opencode.json": JSON.stringify({
        model: "scripted/model",
        provider: { scripted: { npm: "@ai-sdk/openai-compatible", options: { baseURL: url, apiKey: "none" }, models: { model: {} } } },
      }),
    },
    command: [join(modules, `opencode-linux-${process.arch}/bin/opencode`), "run", prompt],
  }),

  Cline: ({ url }) => {
    const cline = join(modules, `@cline/cli-linux-${process.arch}/bin/cline`);
    return {
      client: "cline",
      own: (files) => ({
        ".cline/data/settings/cline_mcp_settings.json": JSON.stringify({
          mcpServers: { files: { ...files, autoApprove: ["read_text_file"], disabledTools: ["write_file"] } },
        }),
      }),
      prepare: [cline, "auth", "--provider", "openai-compatible", "--apikey", "none", "--modelid", "scripted", "--baseurl", url],
      command: [cline, prompt],
    };
  },

  "Copilot CLI": ({ url, approves }) => ({
    client: "copilot",
    own: (files) => ({ ".copilot/mcp-config.json": JSON.stringify({ mcpServers: { files: { ...files, tools: ["read_text_file", "create_directory"] } } }) }),
    env: { COPILOT_PROVIDER_BASE_URL: url, COPILOT_MODEL: "scripted", COPILOT_OFFLINE: "true" },
    command: [join(modules, ".bin/copilot"), "-p", prompt, ...(approves ? ["--allow-tool", "roo"] : [])],
  }),
};

const adding = (files, path, more) => ({ [path]: JSON.stringify({ ...JSON.parse(files[path]), ...more }) });

/** Gives an agent a home, new unless the world names one, with `server` as its own if that is given. */
export async function installAgent(t, name, world, server) {
  const model = await startModel();
  t.after(model.close);
  const home = world.home ?? mkdtempSync(join(world.dir, "home-"));
  const { client, env, own, prepare, files: bare = {} } = agents[name]({ url: model.url });
  const files = { ...bare, ...(server && own(server, bare)) };
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), content);
  }
  const run = async ([command, ...args]) => {
    const child = spawn(command, args, { cwd: world.workspace, env: { PATH: process.env.PATH, HOME: home, npm_config_offline: "true", ...env }, stdio: ["ignore", "pipe", "pipe"] });
    t.after(() => child.kill());
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (data) => (output += data));
    const [code] = await once(child, "close");
    if (code !== 0) throw new Error(`${name} exited with code ${code}:\n${output}`);
    return output;
  };
  if (prepare) await run(prepare);
  return {
    client,
    files,
    read: (path) => readFileSync(join(home, path), "utf8"),
    sidecar: (command, ...args) => run([world.command, command, "--yes", "--state-dir", world.dir, ...args]),
    /** With `approves`, an agent that has a prompt of its own answers it with yes. */
    start: ({ approves = true, flags } = {}) => converse(model, run(agents[name]({ url: model.url, approves, flags }).command)),
  };
}

/** Starts an agent on a gateway with these flags, and returns its conversation. */
export async function startAgent(t, name, world, flags) {
  const agent = await installAgent(t, name, world);
  await agent.sidecar("connect", agent.client, "--", "--approval", "ask", ...flags);
  return agent.start();
}
