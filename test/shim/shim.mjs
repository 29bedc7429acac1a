// Wires the parts of the extension that need no editor to the real binary, as host/main.ts does.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createApi } from "../../extension/client/api.js";
import { Approvals } from "../../extension/client/approvals.js";
import { Sidecar } from "../../extension/client/sidecar.js";
import { root, scratch, until, writeJson } from "./fixtures.mjs";
import { PromptQueue } from "./load.mjs";

export const realBinary = join(root, "bin/roo-mcp-sidecar");

/** `servers` gets the path of a journal for fake servers. `program` is a shell script to run as the binary. */
export function startShim(t, { servers = () => ({}), program = `exec "${realBinary}" "$@"`, binary, backoffMs = [0, 0] } = {}) {
  const dir = scratch();
  const [journal, config, wrapper, pidFile] = ["journal", "mcp_settings.json", "sidecar", "pid"].map((name) => join(dir, name));
  writeJson(config, { mcpServers: servers(journal) });
  writeFileSync(wrapper, `#!/bin/sh\necho $$ >"${pidFile}"\n${program}\n`, { mode: 0o755 });

  const launch = { binary: binary ?? wrapper, params: { globalConfigPath: config, stateDir: join(dir, "state") } };
  const queue = new PromptQueue();
  const approvals = new Approvals((request, token) => queue.ask("approval", request, token));
  const log = [];
  const sidecar = new Sidecar({
    launch: () => launch,
    handlers: { askApproval: (request, token) => approvals.ask(request, token) },
    log: (line) => log.push(line),
    backoffMs,
  });
  t.after(async () => {
    await sidecar.stop();
    rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  });
  return {
    api: createApi(sidecar, approvals),
    pid: () => Number(readFileSync(pidFile, "utf8")),
    reaches: (state) => until(() => sidecar.status?.state === state),
    ...{ sidecar, queue, journal, config, launch, log },
  };
}
