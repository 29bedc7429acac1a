// What the shim's tests and the editor's tests share: scratch folders, the fake server and waiting.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const root = join(import.meta.dirname, "../..");
export const artifacts = join(root, "test/artifacts");

const fakeServer = join(artifacts, "fakeserver");
execFileSync("go", ["build", "-o", fakeServer, "./test/fakeserver"], { cwd: root });

/** A config entry for the fake server; see test/fakeserver/script. */
export const fake = (script = {}, fields = {}) => ({ command: fakeServer, args: [JSON.stringify(script)], ...fields });

export const scratch = () => realpathSync(mkdtempSync(join(tmpdir(), "roo-mcp-")));

export const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));

export function writeJson(path, value) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.new`, JSON.stringify(value, null, 2));
  renameSync(`${path}.new`, path);
}

/** The complete lines of a file of JSON lines, if it exists yet. */
export function readLines(path) {
  const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
  return lines.map((line) => JSON.parse(line));
}

/** What a fake server with this journal has seen of one method. */
export const seen = (journal, method) => readLines(journal).filter((event) => event.method === method);

/** A zombie has ended, though nobody has collected it. */
export function alive(pid) {
  try {
    return !execFileSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).trim().startsWith("Z");
  } catch (error) {
    if (error.status !== 1) throw error;
    return false;
  }
}

/** Returns the first truthy value of `check`. */
export async function until(check, timeoutMs = Number(process.env.E2E_TIMEOUT_MS ?? 60_000)) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(25)) {
    const value = await check();
    if (value) return value;
  }
  throw new Error(`This never came true: ${check}`);
}
