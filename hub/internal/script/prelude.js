// Sets up a script's globals, and evaluates to the function that takes the
// host's messages. wire.go lists the messages.
/* global InternalError */
(() => {
  "use strict";
  const { emit } = globalThis;
  delete globalThis.emit;
  const { parse, stringify, rawJSON } = JSON;
  const AsyncFunction = (async () => {}).constructor;

  Object.defineProperty(BigInt.prototype, "toJSON", {
    configurable: true,
    writable: true,
    value() {
      return rawJSON(String(this));
    },
  });

  // JSON would write each of these as {}.
  function plain(_, value) {
    if (typeof value !== "object") return value;
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    if (value instanceof Error) return { name: value.name, message: value.message, ...value };
    if (value instanceof Promise) throw new TypeError("a Promise cannot be written as JSON: await it");
    return value;
  }

  function withBigInts(_, value, { source }) {
    return typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
  }

  const written = (value) => (typeof value === "string" ? value : stringify(value, plain));

  function logged(value) {
    if (typeof value !== "object" || value instanceof Error) return String(value);
    try {
      return written(value);
    } catch {
      return String(value);
    }
  }

  const log = (...values) => void emit("log", values.map(logged).join(" "));
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };

  // data is parsed on first use, since many scripts need only the text.
  function result(text, structured, hasLongNumber) {
    const keep = (value) => Object.defineProperty(reply, "data", { value, writable: true }).data;
    const reply = {
      text,
      get data() {
        try {
          return keep(parse(structured || text, hasLongNumber ? withBigInts : undefined));
        } catch (error) {
          if (error instanceof SyntaxError) return keep(undefined);
          throw error;
        }
      },
      set data(value) {
        keep(value);
      },
    };
    return reply;
  }

  const open = new Map();
  let requests = 0;

  function request(method, server, target, args = "") {
    if (typeof server !== "string" || typeof target !== "string") {
      throw new TypeError("use mcp.call(server, tool, args), mcp.read(server, uri) or mcp.search(query), with strings for all but args");
    }
    // Made here, so that its stack has the line of the call.
    const error = new Error(`${server} ${target}`.trim());
    const id = String(requests++);
    return new Promise((resolve, reject) => {
      open.set(id, { resolve, reject, error });
      emit("request", id, method, server, target, args, error.stack);
    });
  }

  globalThis.mcp = {
    call: async (server, tool, args) => request("call", server, tool, written(args ?? {}) ?? "undefined"),
    read: async (server, uri) => request("read", server, uri),
    search: async (query) => (await request("search", "", query)).data,
  };

  function reply(id, status, text, structured, hasLongNumber) {
    const { resolve, reject, error } = open.get(id);
    open.delete(id);
    if (status === "completed") resolve(result(text, structured, hasLongNumber));
    else reject(Object.assign(error, { status, message: `${error.message}: ${text}` }));
  }

  function fail(tag, error) {
    emit("failing");
    // The engine throws null when it has no room even for an error.
    if (error === null || (error instanceof InternalError && error.message === "out of memory")) tag = "memory";
    emit(tag, error instanceof Error ? String(error) : `The script threw ${logged(error)}`, error?.stack);
  }

  async function start(code) {
    let tag = "unparsed";
    try {
      const script = new AsyncFunction(code);
      tag = "threw";
      emit("returned", written(await script()));
    } catch (error) {
      fail(tag, error);
    }
  }

  return (tag, ...fields) => void (tag === "start" ? start : reply)(...fields);
})();
