// Packs the npm packages: package.mjs FOLDER TARGET…
// FOLDER/TARGET holds that platform's binary in bin/. The tarballs go to FOLDER.
import { execFileSync } from "node:child_process";
import { cp, readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";

const [output, ...targets] = process.argv.slice(2);
const root = join(import.meta.dirname, "..", "..");
const { name, version, description, license, keywords, bin, exports, engines, dependencies } = JSON.parse(await readFile(join(root, "package.json"), "utf8"));

async function pack(folder, files, manifest) {
  const cwd = join(output, folder);
  for (const file of ["LICENSE", ...files]) {
    await cp(join(root, file), join(cwd, file), { recursive: true, dereference: true });
  }
  await writeFile(join(cwd, "package.json"), JSON.stringify({ version, license, ...manifest }, null, 2));
  execFileSync("npm", ["pack", "--silent", "--pack-destination", resolve(output)], { cwd, stdio: "inherit" });
}

for (const target of targets) {
  const [os, cpu] = target.split("-");
  await pack(target, [], { name: `${name}-${target}`, description: `The ${name} binary for ${target}.`, os: [os], cpu: [cpu], preferUnplugged: true });
}
const postinstall = "cmd/npm/postinstall.cjs";
const client = ["extension/client", "extension/api.d.ts", "extension/shared/protocol.d.ts"];
const bundled = Object.keys(dependencies);
await pack("launcher", ["README.md", bin[name], postinstall, ...client, ...bundled.map((each) => `node_modules/${each}`)], {
  name,
  description,
  keywords,
  bin,
  exports,
  scripts: { postinstall: `node ${postinstall}` },
  dependencies,
  bundleDependencies: bundled,
  engines: { node: engines.node },
  optionalDependencies: Object.fromEntries(targets.map((target) => [`${name}-${target}`, version])),
});
