// Installs the program as someone without the checkout would, and asks no registry for anything.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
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
  assert.equal(spawnSync(launcher, ["no-such-command"]).status, 2);

  const gateway = spawn(launcher, ["gateway", ...state], { cwd: user, env });
  gateway.stdin.write('{"jsonrpc":"2.0","id":1,"method":"ping"}\n');
  assert.equal(JSON.parse((await once(gateway.stdout, "data"))[0]).id, 1);
  gateway.kill("SIGTERM");
  assert.deepEqual(await once(gateway, "exit"), [0, null]);
});

test("npx builds it from the repository", () => {
  // A repository of the files as they are now, committed or not.
  const repository = folder("repository");
  for (const path of ["cmd", "hub", "prompt", "rpc", "webviewmsg", "go.mod", "go.sum", "package.json", "package-lock.json", ".gitignore", ".npmrc"]) {
    cpSync(join(root, path), join(repository, path), { recursive: true });
  }
  run(repository, "git", "init", "--quiet");
  run(repository, "git", "add", ".");
  run(repository, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", "commit", "--quiet", "-m", "Test");
  const report = run(folder("elsewhere"), "npx", "--yes", `git+${pathToFileURL(repository)}`, "doctor", ...state);
  assert.ok(report.startsWith(`roo-mcp-sidecar ${version}\n`), report);
});
