// Sets up a script's globals, and evaluates to the function that takes the
// worker's events. wire.go lists the messages that it emits.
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
    const unsafe = typeof value === "number" && !Number.isSafeInteger(value);
    return unsafe && /^-?\d+$/.test(source) ? BigInt(source) : value;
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
      const usage = "mcp.call(server, tool, args), mcp.read(server, uri) or mcp.search(query)";
      throw new TypeError(`use ${usage}, with strings for all but args`);
    }
    // Made here, so that its stack has the line of the call.
    const error = new Error(`${server} ${target}`.trim());
    const id = String(requests++);
    return new Promise((resolve, reject) => {
      open.set(id, { resolve, reject, error });
      emit("request", args, error.stack, id, method, server, target);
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

  const timers = new Map();
  let lastTimer = 0;

  globalThis.setTimeout = (callback, delay, ...args) => {
    if (typeof callback !== "function") throw new TypeError("setTimeout takes a function");
    const due = Date.now() + Math.min(Math.max(Number(delay) || 0, 0), 2 ** 31);
    timers.set(++lastTimer, { id: lastTimer, due, run: () => callback(...args) });
    return lastTimer;
  };
  globalThis.clearTimeout = (id) => void timers.delete(id);

  function nextTimer() {
    let next;
    for (const timer of timers.values()) if (!next || timer.due < next.due) next = timer;
    return next;
  }

  function wake() {
    const { id, run } = nextTimer();
    timers.delete(id);
    try {
      run();
    } catch (error) {
      fail("failed", error);
    }
  }

  // The engine sets these properties as promises are rejected and handled: see rejections.go.
  const unhandled = new Map();
  let reason;
  Object.defineProperty(globalThis, "__rejections", {
    value: {
      set 0(value) {
        reason = value;
      },
      set 1(promise) {
        unhandled.set(promise, reason);
      },
      set 2(promise) {
        unhandled.delete(promise);
      },
    },
    configurable: true,
  });

  function fail(kind, error, prefix = "") {
    emit("failing");
    // The engine throws null when it has no room even for an error.
    if (error === null || (error instanceof InternalError && error.message === "out of memory")) kind = "memory";
    emit(kind, prefix + (error instanceof Error ? String(error) : `The script threw ${logged(error)}`), error?.stack);
  }

  let returned;

  async function start(code) {
    delete globalThis.__rejections;
    let kind = "unparsed";
    try {
      const script = new AsyncFunction(code);
      kind = "failed";
      returned = { text: written(await script()), calls: requests - open.size };
    } catch (error) {
      fail(kind, error);
    }
  }

  // As in Node, a script is done when nothing is left to wait for, and an unhandled rejection is an error.
  function idle() {
    const timer = nextTimer();
    if (timer) return `${Math.max(timer.due - Date.now(), 0)}ms`;
    if (open.size > 0 || !returned) return undefined;
    for (const error of unhandled.values()) fail("failed", error, "Work that the script did not await failed. ");
    if (requests > returned.calls) emit("late");
    return emit("returned", returned.text);
  }

  const handlers = { start, reply, wake };
  return (event, ...fields) => (event === "idle" ? idle() : void handlers[event](...fields));
})();
