import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { converse, startModel } from "./model.mjs";

const modules = join(import.meta.dirname, "../../.tools/agents/node_modules");
const prompt = "Use your tools.";

// Each returns the command lines that set it up as the manual says, then the one
// that runs it headless. Install scripts are off, so binaries are named by their package.
export const agents = {
  "Claude Code": ({ url, gateway }) => {
    const claude = join(modules, `@anthropic-ai/claude-code-linux-${process.arch}/claude`);
    return {
      env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "none", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", ENABLE_TOOL_SEARCH: "false" },
      commands: [[claude, "mcp", "add", "roo", "--", ...gateway], [claude, "-p", prompt, "--allowedTools", "mcp__roo"]],
    };
  },

  Codex: ({ url, gateway, trusted }) => {
    const codex = join(modules, ".bin/codex");
    const settings = ["mcp_servers.roo.required=true", ...(trusted ? ['mcp_servers.roo.default_tools_approval_mode="approve"'] : [])];
    return {
      files: {
        ".codex/config.toml": `model = "scripted"\nmodel_provider = "scripted"\n[model_providers.scripted]\nname = "scripted"\nbase_url = "${url}"\nwire_api = "responses"\n`,
      },
      commands: [[codex, "mcp", "add", "roo", "--", ...gateway], [codex, "exec", "--skip-git-repo-check", ...settings.flatMap((setting) => ["-c", setting]), prompt]],
    };
  },

  "Gemini CLI": ({ url, gateway: [command, ...args] }) => ({
    env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "none", GEMINI_CLI_TRUST_WORKSPACE: "true", GEMINI_CLI_NO_RELAUNCH: "true" },
    files: { ".gemini/settings.json": JSON.stringify({ security: { auth: { selectedType: "gemini-api-key" } }, mcpServers: { roo: { command, args, trust: true } } }) },
    commands: [[join(modules, ".bin/gemini"), "--model", "gemini-2.5-pro", "-p", prompt]],
  }),

  opencode: ({ url, gateway }) => ({
    env: { OPENCODE_DISABLE_MODELS_FETCH: "true", OPENCODE_DISABLE_DEFAULT_PLUGINS: "true", npm_config_offline: "true" },
    files: {
      ".config/opencode/opencode.json": JSON.stringify({
        model: "scripted/model",
        provider: { scripted: { npm: "@ai-sdk/openai-compatible", options: { baseURL: url, apiKey: "none" }, models: { model: {} } } },
        mcp: { roo: { type: "local", command: gateway } },
      }),
    },
    commands: [[join(modules, `opencode-linux-${process.arch}/bin/opencode`), "run", prompt]],
  }),
};

/** Starts an agent, with a new home, on a gateway with these flags, and returns its conversation. */
export async function startAgent(t, name, world, flags, { trusted = true } = {}) {
  const model = await startModel();
  t.after(model.close);
  const home = mkdtempSync(join(world.dir, "home-"));
  const { env, files = {}, commands } = agents[name]({ url: model.url, gateway: [world.command, ...world.args, ...flags], trusted });
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), content);
  }
  const run = async ([command, ...args]) => {
    const child = spawn(command, args, { cwd: world.workspace, env: { PATH: process.env.PATH, HOME: home, ...env }, stdio: ["ignore", "pipe", "pipe"] });
    t.after(() => child.kill());
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (data) => (output += data));
    const [code] = await once(child, "close");
    if (code !== 0) throw new Error(`${name} exited with code ${code}:\n${output}`);
    return output;
  };
  for (const setUp of commands.slice(0, -1)) await run(setUp);
  return converse(model, run(commands.at(-1)));
}
