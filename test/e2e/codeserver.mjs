// Installs the packaged extension in a code-server of its own, and starts that.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, openSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { buildSync } from "esbuild";
import { readJson, root, until, writeJson } from "../shim/fixtures.mjs";

export function findProgram(name, advice) {
  const folders = [join(root, ".tools/node22/bin"), ...process.env.PATH.split(delimiter)];
  const found = folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
  if (!found) throw new Error(`${name} is not on PATH: ${advice}`);
  return found;
}

/** Packs one of the test's own extensions from a copy, which `prepare` may add to. */
function pack(source, dir, prepare = () => {}) {
  const manifest = readJson(join(root, source, "package.json"));
  const cwd = join(dir, manifest.name);
  cpSync(join(root, source), cwd, { recursive: true });
  prepare(cwd);
  writeJson(join(cwd, "package.json"), { ...manifest, files: [manifest.main.slice("./".length)] });
  const flags = ["--no-dependencies", "--allow-missing-repository", "--skip-license"];
  execFileSync(join(root, "node_modules/.bin/vsce"), ["package", "--out", `${cwd}.vsix`, ...flags], { cwd, stdio: "pipe" });
  return `${cwd}.vsix`;
}

/** `installed` runs between the install and the start. */
export async function startCodeServer(dir, { home, flags, extensions, installed }) {
  const program = process.env.CODE_SERVER ?? findProgram("code-server", "run `make tools`.");
  // conda-forge's wrapper takes node from PATH.
  const env = { PATH: dirname(program) + delimiter + process.env.PATH, HOME: home, EXTENSIONS_GALLERY: "{}", TEST_DIR: dir };
  const folders = ["--user-data-dir", join(dir, "user"), "--extensions-dir", join(dir, "extensions")];
  const packages = [
    join(root, `dist/roo-mcp-sidecar-${process.platform}-${process.arch}.vsix`),
    ...extensions.map((source) => pack(source, dir)),
    pack("extension/example", dir, (cwd) =>
      buildSync({ entryPoints: [join(cwd, "extension.ts")], outdir: join(cwd, "dist"), bundle: true, platform: "node", external: ["vscode"] }),
    ),
  ];
  execFileSync(program, [...folders, ...packages.flatMap((vsix) => ["--install-extension", vsix])], { env, stdio: "pipe" });
  installed();

  const log = join(dir, "code-server.log");
  const output = openSync(log, "a");
  const serving = "--auth none --bind-addr 127.0.0.1:0 --disable-telemetry --disable-update-check --reconnection-grace-time 5";
  const child = spawn(program, [...folders, ...serving.split(" "), ...flags], { env, detached: true, stdio: ["ignore", output, output] });
  const exited = once(child, "exit");
  const [url] = await until(() => {
    const text = readFileSync(log, "utf8");
    if (child.exitCode !== null) throw new Error(`code-server exited:\n${text}`);
    return text.match(/http:\/\/127\.0\.0\.1:\d+/);
  });
  return {
    url,
    async stop() {
      process.kill(-child.pid, "SIGTERM"); // the wrapper does not pass signals on
      await exited;
    },
  };
}
