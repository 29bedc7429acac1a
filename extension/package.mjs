// Packs one platform's extension: package.mjs TARGET FOLDER OUTPUT.vsix
// FOLDER holds that platform's binary in bin/, and gets the rest from here.
import { cp, readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { createVSIX } from "@vscode/vsce";

const [target, folder, output] = process.argv.slice(2);
const root = join(import.meta.dirname, "..");
const shipped = [
  "LICENSE",
  "extension/api.d.ts",
  "extension/dist",
  "extension/media",
  "extension/shared/config.schema.json",
  "extension/shared/protocol.d.ts",
];

for (const path of shipped) {
  await cp(join(root, path), join(folder, path), { recursive: true });
}
await cp(join(root, "extension/README.md"), join(folder, "README.md"));

const manifest = JSON.parse(await readFile(join(root, "package.json"), "utf8"));
for (const key of ["bin", "exports", "typesVersions", "dependencies", "devDependencies"]) {
  delete manifest[key];
}
await writeFile(join(folder, "package.json"), JSON.stringify({ ...manifest, files: ["bin", "README.md", ...shipped] }, null, 2));

await createVSIX({ cwd: resolve(folder), packagePath: resolve(output), target, dependencies: false, allowMissingRepository: true });
