// The extension's prompt queue, which needs no editor, compiled for Node.
import { createRequire } from "node:module";
import { join } from "node:path";
import { buildSync } from "esbuild";

const entryPoints = [join(import.meta.dirname, "../../extension/host/prompts/queue.ts")];
const bundle = buildSync({ entryPoints, bundle: true, platform: "node", write: false });
const loaded = { exports: {} };
new Function("module", "require", bundle.outputFiles[0].text)(loaded, createRequire(import.meta.url));

export const { PromptQueue } = loaded.exports;
