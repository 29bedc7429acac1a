// The part of a host that runs in the browser: the official bridge around a sandboxed frame.

import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

window.drawApp = async ({ html, result }) => {
  const frame = Object.assign(document.createElement("iframe"), { sandbox: "allow-scripts", width: 600, height: 640 });
  document.body.append(frame);
  const bridge = new AppBridge(null, { name: "test", version: "1" }, { serverTools: {} });
  bridge.oncalltool = (params) => window.callForApp(params);
  const initialized = new Promise((resolve) => (bridge.oninitialized = resolve));
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = html;
  await initialized;
  await bridge.sendToolInput({ arguments: {} });
  await bridge.sendToolResult(result);
};
