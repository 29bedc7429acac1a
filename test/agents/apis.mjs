// The four providers' streaming APIs, as far as the agents use them. Each reads
// a request's tools and tool results, and writes a reply that is a call or a text.

const texts = (content) => (typeof content === "string" ? content : content.map(({ text }) => text ?? "").join("\n"));

const anthropic = {
  path: /\/messages(\?|$)/,
  tools: ({ tools = [] }) => tools,
  results: ({ messages }) => messages.flatMap(({ content }) => content).filter(({ type }) => type === "tool_result").map(({ content }) => texts(content)),
  reply: ({ id, tool, args, text }) => [
    { type: "message_start", message: { id, type: "message", role: "assistant", model: "scripted", content: [], usage: { input_tokens: 1, output_tokens: 1 } } },
    { type: "content_block_start", index: 0, content_block: tool ? { type: "tool_use", id, name: tool.name, input: {} } : { type: "text", text: "" } },
    { type: "content_block_delta", index: 0, delta: tool ? { type: "input_json_delta", partial_json: JSON.stringify(args) } : { type: "text_delta", text } },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: tool ? "tool_use" : "end_turn" }, usage: { output_tokens: 1 } },
    { type: "message_stop" },
  ],
};

const responses = {
  path: /\/responses$/,
  tools: ({ tools = [] }) => tools.flatMap((tool) => (tool.type === "namespace" ? tool.tools.map((inner) => ({ ...inner, namespace: tool.name })) : tool)),
  results: ({ input }) => input.filter(({ type }) => type === "function_call_output").map(({ output }) => texts(output)),
  reply: ({ id, tool, args, text }) => [
    { type: "response.created", response: { id } },
    {
      type: "response.output_item.done",
      item: tool
        ? { type: "function_call", call_id: id, name: tool.name, namespace: tool.namespace, arguments: JSON.stringify(args) }
        : { type: "message", role: "assistant", content: [{ type: "output_text", text }] },
    },
    { type: "response.completed", response: { id, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } } },
  ],
};

const gemini = {
  path: /:streamGenerateContent/,
  tools: ({ tools = [] }) => tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations),
  results: ({ contents }) =>
    contents.flatMap(({ parts }) => parts).flatMap(({ functionResponse }) => (functionResponse ? Object.values(functionResponse.response).join("\n") : [])),
  reply: ({ tool, args, text }) => [
    { candidates: [{ content: { role: "model", parts: [tool ? { functionCall: { name: tool.name, args } } : { text }] }, finishReason: "STOP" }] },
  ],
};

const chat = {
  path: /\/chat\/completions$/,
  tools: ({ tools = [] }) => tools.map((tool) => tool.function),
  results: ({ messages }) => messages.filter(({ role }) => role === "tool").map(({ content }) => texts(content)),
  reply: ({ id, tool, args, text }) => {
    const delta = tool ? { tool_calls: [{ index: 0, id, type: "function", function: { name: tool.name, arguments: JSON.stringify(args) } }] } : { content: text };
    return [{ id, choices: [{ index: 0, delta, finish_reason: tool ? "tool_calls" : "stop" }] }];
  },
};

export const apis = [anthropic, responses, gemini, chat];
