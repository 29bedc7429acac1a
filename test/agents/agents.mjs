import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { converse, startModel } from "./model.mjs";

const modules = join(import.meta.dirname, "../../.tools/agents/node_modules");
const prompt = "Use your tools.";

// Each returns its name for `connect`, its files before that, and the command line
// that runs it headless. Install scripts are off, so binaries are named by their package.
export const agents = {
  "Claude Code": ({ url }) => ({
    client: "claude-code",
    env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "none", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", ENABLE_TOOL_SEARCH: "false" },
    command: [join(modules, `@anthropic-ai/claude-code-linux-${process.arch}/claude`), "-p", prompt, "--allowedTools", "mcp__roo"],
  }),

  Codex: ({ url, trusted }) => {
    const settings = ["mcp_servers.roo.required=true", ...(trusted ? ['mcp_servers.roo.default_tools_approval_mode="approve"'] : [])];
    return {
      client: "codex",
      files: {
        ".codex/config.toml": `model = "scripted"\nmodel_provider = "scripted"\n[model_providers.scripted]\nname = "scripted"\nbase_url = "${url}"\nwire_api = "responses"\n`,
      },
      command: [join(modules, ".bin/codex"), "exec", "--skip-git-repo-check", ...settings.flatMap((setting) => ["-c", setting]), prompt],
    };
  },

  "Gemini CLI": ({ url }) => ({
    client: "gemini",
    env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "none", GEMINI_CLI_TRUST_WORKSPACE: "true", GEMINI_CLI_NO_RELAUNCH: "true" },
    files: { ".gemini/settings.json": JSON.stringify({ security: { auth: { selectedType: "gemini-api-key" } } }) },
    command: [join(modules, ".bin/gemini"), "--model", "gemini-2.5-pro", "--approval-mode", "yolo", "-p", prompt],
  }),

  opencode: ({ url }) => ({
    client: "opencode",
    env: { OPENCODE_DISABLE_MODELS_FETCH: "true", OPENCODE_DISABLE_DEFAULT_PLUGINS: "true", npm_config_offline: "true" },
    files: {
      ".config/opencode/opencode.json": JSON.stringify({
        model: "scripted/model",
        provider: { scripted: { npm: "@ai-sdk/openai-compatible", options: { baseURL: url, apiKey: "none" }, models: { model: {} } } },
      }),
    },
    command: [join(modules, `opencode-linux-${process.arch}/bin/opencode`), "run", prompt],
  }),
};

/** Starts an agent, with a new home, on a gateway with these flags, and returns its conversation. */
export async function startAgent(t, name, world, flags, { trusted = true } = {}) {
  const model = await startModel();
  t.after(model.close);
  const home = mkdtempSync(join(world.dir, "home-"));
  const { client, env, files = {}, command } = agents[name]({ url: model.url, trusted });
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
  await run([world.command, "connect", client, "--yes", "--state-dir", world.dir, "--", "--approval", "ask", ...flags]);
  return converse(model, run(command));
}
