// Finds this platform's binary: the one in its npm package or, in a copy of the
// source, one that Go builds on first use.

const { spawnSync } = require("node:child_process");
const { existsSync, readFileSync } = require("node:fs");
const { join } = require("node:path");

const NAME = "roo-mcp-sidecar";
const FILE = `bin/${NAME}${process.platform === "win32" ? ".exe" : ""}`;

function binaryPath() {
  const root = join(__dirname, "..", "..");
  return existsSync(join(root, "cmd", NAME, "main.go")) ? built(root) : packaged();
}

function packaged() {
  const name = `${NAME}-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/${FILE}`);
  } catch (cause) {
    throw new Error(`The package ${name}, which holds the binary, is not installed. Install it beside ${NAME}.`, { cause });
  }
}

/** @param {string} root */
function built(root) {
  const binary = join(root, FILE);
  if (existsSync(binary)) return binary;
  const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  console.error(`Building ${NAME}, once. This can take a minute.`);
  const flags = ["-trimpath", "-buildvcs=false", "-ldflags", `-X main.version=${version}`];
  const { error, status } = spawnSync("go", ["build", ...flags, "-o", binary, `./cmd/${NAME}`], {
    cwd: root,
    stdio: ["ignore", 2, 2], // stdout may belong to an MCP client
    env: { ...process.env, CGO_ENABLED: "0", GOWORK: "off", GOOS: "", GOARCH: "" },
  });
  if (error) throw new Error(`Building ${NAME} from source needs Go on PATH (${error.message}).`);
  if (status !== 0) throw new Error(`Building ${NAME} from source failed.`);
  return binary;
}

module.exports = { binaryPath };
