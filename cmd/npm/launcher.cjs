#!/usr/bin/env node
// Runs this platform's binary: the one in its npm package or, in a copy of the
// source, one that Go builds on first use.
const { spawn, spawnSync } = require("node:child_process");
const { existsSync } = require("node:fs");
const { constants } = require("node:os");
const { join } = require("node:path");

const root = join(__dirname, "..", "..");
const { name, version } = require(join(root, "package.json"));
const file = `bin/${name}${process.platform === "win32" ? ".exe" : ""}`;

function fail(message) {
  console.error(`${name}: ${message}`);
  process.exit(1);
}

function packaged() {
  const carrier = `${name}-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${carrier}/${file}`);
  } catch {
    return fail(`the package ${carrier}, which holds the binary, is not installed. Install it beside this one.`);
  }
}

function built() {
  const binary = join(root, file);
  if (existsSync(binary)) return binary;
  console.error(`Building ${name}, once. This can take a minute.`);
  // Standard output may belong to an MCP client.
  const { error, status } = spawnSync(
    "go",
    ["build", "-trimpath", "-buildvcs=false", "-ldflags", `-X main.version=${version}`, "-o", binary, `./cmd/${name}`],
    { cwd: root, stdio: ["ignore", 2, 2], env: { ...process.env, CGO_ENABLED: "0", GOWORK: "off", GOOS: "", GOARCH: "" } },
  );
  if (error) fail(`building from source needs Go on PATH (${error.message}).`);
  if (status !== 0) fail("the build failed.");
  return binary;
}

const child = spawn(existsSync(join(root, "go.mod")) ? built() : packaged(), process.argv.slice(2), { stdio: "inherit" });
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
  // On Windows the console tells the child itself, and kill would not let it stop its servers.
  process.on(signal, () => process.platform === "win32" || child.kill(signal));
}
child.on("error", (error) => fail(error.message));
child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
