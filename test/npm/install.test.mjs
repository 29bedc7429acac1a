// Installs the program as someone without the checkout would.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

const root = join(import.meta.dirname, "..", "..");
const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const target = `${process.platform}-${process.arch}`;
const scratch = mkdtempSync(join(tmpdir(), "sidecar-npm-"));
after(() => rmSync(scratch, { recursive: true, force: true }));

const env = { ...process.env, npm_config_cache: join(scratch, "cache"), npm_config_offline: "true", ROO_MCP_KEYCHAIN: "off" };
const state = ["--state-dir", join(scratch, "state")];
const run = (cwd, command, ...args) => execFileSync(command, args, { cwd, env, encoding: "utf8", stdio: "pipe" });

function folder(name) {
  mkdirSync(join(scratch, name));
  return join(scratch, name);
}

/** Both imports start a sidecar, by import and by require, and have types. */
function checkImports(cwd) {
  const options = JSON.stringify({ stateDir: state[1], servers: {} });
  const use = `const mcp = await connect(${options}); console.log((await mcp.servers()).mcpServers.length); await mcp.close();
    const hub = new McpHub(${options}); await hub.waitUntilReady(); console.log(hub.getServers().length); await hub.dispose();`;
  const imports = 'import { connect } from "roo-mcp-sidecar/client"; import { McpHub } from "roo-mcp-sidecar/roo";';
  const requires = 'const { connect } = require("roo-mcp-sidecar/client"), { McpHub } = require("roo-mcp-sidecar/roo");';
  assert.equal(run(cwd, "node", "--input-type=module", "--eval", imports + use), "0\n0\n");
  assert.equal(run(cwd, "node", "--eval", `${requires} (async () => { ${use} })()`), "0\n0\n");
  writeFileSync(join(cwd, "use.mts"), imports + use);
  run(cwd, join(root, "node_modules/.bin/tsc"), "--strict", "--noEmit", "--module", "node16", "--target", "es2022", "use.mts");
}

test("the packages carry the binary", async () => {
  const packages = join(scratch, "packages");
  run(root, "make", "npm", `NPM_TARGETS=${target}`, `NPM_DIST=${packages}`);
  const user = folder("user");
  const install = (name) => run(user, "npm", "install", "--prefix", user, "--omit=optional", join(packages, `${name}-${version}.tgz`));
  const launcher = join(user, "node_modules", ".bin", "roo-mcp-sidecar");

  install("roo-mcp-sidecar");
  assert.match(spawnSync(launcher, ["doctor"], { encoding: "utf8" }).stderr, new RegExp(`roo-mcp-sidecar-${target}.* is not installed`));
  install(`roo-mcp-sidecar-${target}`);
  assert.ok(run(user, "npx", "roo-mcp-sidecar", "doctor", ...state).startsWith(`roo-mcp-sidecar ${version}\n`));
  checkImports(user);
  run(user, "npm", "rebuild", "--ignore-scripts=false", "roo-mcp-sidecar");
  assert.notEqual(readFileSync(launcher, "latin1").slice(0, 2), "#!", "the command is the binary itself");
  assert.equal(spawnSync(launcher, ["no-such-command"]).status, 2);

  const gateway = spawn(launcher, ["gateway", ...state], { cwd: user, env });
  gateway.stdin.write('{"jsonrpc":"2.0","id":1,"method":"ping"}\n');
  assert.equal(JSON.parse((await once(gateway.stdout, "data"))[0]).id, 1);
  gateway.kill("SIGTERM");
  assert.deepEqual(await once(gateway, "exit"), [0, null]);
});

test("an install from a git URL builds it", () => {
  // A repository of the files as they are now, committed or not.
  const repository = folder("repository");
  for (const path of ["cmd", "extension", "hub", "prompt", "rpc", "webviewmsg", "go.mod", "go.sum", "package.json", "package-lock.json", ".gitignore", ".npmrc"]) {
    cpSync(join(root, path), join(repository, path), { recursive: true });
  }
  run(repository, "git", "init", "--quiet");
  run(repository, "git", "add", ".");
  run(repository, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", "commit", "--quiet", "-m", "Test");
  const user = folder("elsewhere");
  run(user, "npm", "install", "--prefix", user, "--offline=false", `git+${pathToFileURL(repository)}`);
  checkImports(user);
  const report = run(user, "npx", "roo-mcp-sidecar", "doctor", ...state);
  assert.ok(report.startsWith(`roo-mcp-sidecar ${version}\n`), report);
});
