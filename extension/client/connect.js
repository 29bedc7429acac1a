// roo-mcp-sidecar/client. Its types are in client.d.ts.

const { binaryPath } = require("./binary");
const { start } = require("./start");

/** @type {typeof import("./client").connect} */
async function connect(options = {}) {
  const { sidecar, api } = start(() => options);
  await new Promise((resolve) => sidecar.onDidChangeStatus(resolve));
  const { state, message } = sidecar.status ?? {};
  if (state !== "running") {
    await sidecar.stop();
    throw new Error(message);
  }
  return { ...api, close: () => sidecar.stop() };
}

module.exports = { binaryPath, connect };
