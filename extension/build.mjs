// Bundles the extension host and both webviews into extension/dist.
import { build } from "esbuild";

const common = { absWorkingDir: import.meta.dirname, outdir: "dist", bundle: true, logLevel: "warning" };

await Promise.all([
  build({ ...common, entryPoints: ["host/main.ts"], platform: "node", target: "node20", external: ["vscode"] }),
  build({ ...common, entryPoints: ["webview/settings.ts", "webview/prompts.ts"], target: "es2022", minify: true }),
  build({
    ...common,
    entryPoints: ["css", "ttf"].map((type) => ({ in: `../node_modules/@vscode/codicons/dist/codicon.${type}`, out: "codicon" })),
    loader: { ".css": "copy", ".ttf": "copy" },
  }),
]);
