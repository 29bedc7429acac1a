// The parts of the shim that need no editor, compiled for Node.
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const contents = ["api", "approvals", "prompts/queue", "sidecar/sidecar"].map((path) => `export * from "./${path}";`).join("");
const bundle = buildSync({ stdin: { contents, resolveDir: fileURLToPath(new URL("../../extension/host", import.meta.url)) }, bundle: true, platform: "node", write: false });
const loaded = { exports: {} };
new Function("module", "require", bundle.outputFiles[0].text)(loaded, createRequire(import.meta.url));

export const { Approvals, createApi, PromptQueue, Sidecar } = loaded.exports;
