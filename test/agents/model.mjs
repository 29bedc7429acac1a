import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { apis } from "./apis.mjs";

/**
 * Serves a model whose part a test plays. `turn` waits for the agent's next
 * request that offers tools; its other requests, such as for a title, get a word.
 */
export async function startModel() {
  let calls = 0;
  const server = createServer(async (request, response) => {
    const api = apis.find(({ path }) => path.test(request.url));
    if (!api) return response.writeHead(404).end();
    const body = await json(request);
    const reply = (message) => {
      const events = api.reply({ id: `call_${++calls}`, ...message });
      response.writeHead(200, { "Content-Type": "text/event-stream" });
      response.end(events.map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`).join(""));
    };
    const tools = api.tools(body);
    if (tools.length === 0) return reply({ text: "Done." });
    server.emit("turn", { tools, results: api.results(body), everything: JSON.stringify(body), reply });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    turn: async () => (await once(server, "turn"))[0],
    close: () => server.close().closeAllConnections(),
  };
}

/** Plays the model for one run of an agent. `ended` settles, with the agent's output, when that exits. */
export async function converse(model, ended) {
  const next = () => Promise.race([model.turn(), ended.then((output) => assert.fail(`The agent ended early:\n${output}`))]);
  let turn = await next();
  // Each agent has a prefix of its own, and some respell the rest.
  const plain = (name = "") => name.replace(/[^a-z]+/gi, "_");
  const named = (name) => turn.tools.filter((offered) => plain(offered.name).endsWith(plain(name)));
  const tool = (name) => named(name)[0];
  /** Returns the result as it reached the model. */
  const call = async (name, args) => {
    assert.ok(tool(name), `${name} is not among ${turn.tools.map((offered) => offered.name)}`);
    turn.reply({ tool: tool(name), args });
    turn = await next();
    return turn.results.at(-1);
  };
  const finish = async () => {
    // Cline goes on until the model calls this.
    const submit = tool("submit_and_exit");
    turn.reply(submit ? { tool: submit, args: { summary: "All done, as was asked.", verified: true } } : { text: "All done." });
    assert.match(await ended, /All done/);
  };
  // Claude Code does not wait for its servers by itself.
  if (turn.tools.some(({ name }) => name === "WaitForMcpServers")) await call("WaitForMcpServers", {});
  return { tool, count: (name) => named(name).length, call, finish, seen: () => turn.everything };
}
