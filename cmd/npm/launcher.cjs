#!/usr/bin/env node
// Runs this platform's binary. An install that may run scripts puts the binary itself here.
const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { binaryPath } = require("../../extension/client/binary");

function fail(error) {
  console.error(`roo-mcp-sidecar: ${error.message}`);
  process.exit(1);
}

function run(binary) {
  const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    // On Windows the console tells the child itself, and kill would not let it stop its servers.
    process.on(signal, () => process.platform === "win32" || child.kill(signal));
  }
  child.on("error", fail);
  child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
}

try {
  run(binaryPath());
} catch (error) {
  fail(error);
}
