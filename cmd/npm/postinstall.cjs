// Replaces the launcher with the binary, so that a command does not wait for Node to start.
const { linkSync, renameSync } = require("node:fs");
const { join } = require("node:path");
const { binaryPath } = require("../../extension/client/binary");

// npm's shims on Windows, and those of other package managers, run the file with Node.
if (process.platform !== "win32" && process.env.npm_config_user_agent?.startsWith("npm/")) {
  const launcher = join(__dirname, "launcher.cjs");
  try {
    linkSync(binaryPath(), `${launcher}.new`);
    renameSync(`${launcher}.new`, launcher);
  } catch {
    // The launcher stays, and says what is missing.
  }
}
