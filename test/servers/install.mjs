// Makes the project, and starts each server once so that its launcher installs it.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { env, home, servers, sidecar, workspace } from "./catalog.mjs";

const run = (command, ...args) => execFileSync(command, args, { cwd: workspace, env, stdio: ["ignore", "inherit", "inherit"] });

rmSync(workspace, { recursive: true, force: true });
mkdirSync(workspace, { recursive: true });
writeFileSync(join(home, "private.txt"), "not for servers");
cpSync(join(import.meta.dirname, "squares.py"), join(workspace, "squares.py"));
run("git", "init", "--quiet");
run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--quiet", "--allow-empty", "-m", "Add a note");
run(env.UV_PYTHON, "-c", `import sqlite3; sqlite3.connect("shop.db").executescript("CREATE TABLE items (name); INSERT INTO items VALUES ('teapot')")`);

for (const mode of ["plain", "sandboxed"]) {
  for (const name of Object.keys(servers)) {
    const { command, args } = sidecar(mode, "doctor", name, "--wait", "10m");
    try {
      execFileSync(command, args, { cwd: workspace, env, encoding: "utf8" });
    } catch (error) {
      console.error(`${name} does not start ${mode}:\n${error.stdout}`);
      process.exitCode = 1;
    }
  }
}
