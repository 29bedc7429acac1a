package script

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"roo-mcp-sidecar/hub/api"
)

const completed, failed, denied, invalid = api.StatusCompleted, api.StatusError, api.StatusDenied, api.StatusInvalid

// echo answers with the arguments. A tool's name may ask for something else.
func echo(ctx context.Context, r Request) Reply {
	switch r.Target {
	case "fail":
		return Reply{Status: failed, Text: "no such row", Sent: true}
	case "deny":
		return Reply{Status: denied, Text: "not today"}
	case "hang":
		<-ctx.Done()
		return Reply{Status: failed, Sent: true}
	case "structured":
		return Reply{Status: completed, Text: "words", Data: r.Arguments, Sent: true}
	}
	if r.Method != Call {
		return Reply{Status: completed, Text: fmt.Sprintf("[%q,%q]", r.Method, r.Target)}
	}
	return Reply{Status: completed, Text: r.Arguments, Sent: true}
}

func hide(text string) string { return strings.ReplaceAll(text, "sk-0123456789abcdef", "***") }

func expect(t *testing.T, got Outcome, status api.Status, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if got.Status != status || !strings.Contains(got.Text+"\n"+got.Note, part) {
			t.Errorf("got %s: %.600q, want %s with %q", got.Status, got.Text+got.Note, status, part)
		}
	}
}

func TestResults(t *testing.T) {
	t.Parallel()
	for code, want := range map[string]string{
		``: ``,
		`console.log("a", 1, {b: [2n]}, undefined); console.error("c"); return "d" // end`: "a 1 {\"b\":[2]} undefined\nc\nd",
		"```js\r\nreturn 1\r\n```\n":                                                                 `1`,
		"\uFEFF#!/bin/run\nreturn null":                                                              `null`,
		`return {m: new Map([["k", new Set([1])]]), s: "é\0😀"}`:                                      `{"m":{"k":[1]},"s":"é\u0000😀"}`,
		`const all = await Promise.all([1, 2].map(n => mcp.call("s", "t", {n}))); return all.at(-1)`: `{"text":"{\"n\":2}","data":{"n":2}}`,
		`return Object.groupBy([1, 2, 3].toReversed(), n => n % 2)`:                                  `{"0":[2],"1":[3,1]}`,
		`return mcp.call("s", "structured", {z: 1, a: 2})`:                                           `{"text":"words","data":{"z":1,"a":2}}`,
		`return mcp.call("s", "t", "plain")`:                                                         `{"text":"plain"}`,
		`return [(await mcp.read("s", "x://a")).data, await mcp.search("q")]`:                        `[["read","x://a"],["search","q"]]`,

		`const {data} = await mcp.call("s", "t", {id: -9007199254740993n, f: 0.12345678901234568, n: 9007199254740991})
		 return [typeof data.id, typeof data.f, typeof data.n, data.id]`: `["bigint","number","number",-9007199254740993]`,
		`return ["require", "process", "fetch", "std", "os", "emit", "__rejections"].filter(name => name in globalThis)`: `[]`,
		`return Promise.any(["os", "std", "./script.go"].map(name => import(name))).catch(() => "none")`:                 `none`,
	} {
		if got := NewEngine().Run(t.Context(), code, echo, hide); got != (Outcome{Status: completed, Text: want}) {
			t.Errorf("%s\n got %+v\nwant %s", code, got, want)
		}
	}
}

func TestFailuresSayWhereAndWhatRan(t *testing.T) {
	t.Parallel()
	run := func(code string) Outcome { return NewEngine().Run(t.Context(), code, echo, hide) }
	expect(t, run("let a\nlet b c"), invalid, "SyntaxError", "line 2: let b c")
	expect(t, run("if (1) {"), invalid, "line 1")
	expect(t, run("\nJSON.parse('{\\n\\n\\n')\n\n"), failed, "SyntaxError", "line 2", "No call had run")
	expect(t, run("throw {code: 7}"), failed, `{"code":7}`)
	expect(t, run("\nawait mcp.call('s')"), failed, "mcp.call(server, tool, args)", "line 2")
	expect(t, run("return [mcp.call('s', 't')]"), failed, "await it")
	expect(
		t,
		run(
			"await mcp.call('s', 'pay', {n: 1}); console.log('paid'); mcp.call('s', 'hang')\nawait mcp.call('s', 'fail')",
		),
		failed,
		"s fail: no such row",
		"line 2",
		`s pay {"n":1}: completed`,
		"s hang {}: cancelled, but",
		"logged:\npaid",
	)
	expect(t, run("for (let n = 0; ; n++) await mcp.call('s', 't', {n})"), failed, "1,000 calls", "1000 call(s)",
		"950 more of s t", `{"n":999}`)

	stopped := run("try {\nawait mcp.call('s', 'deny') } catch {} finally { await mcp.call('s', 'after') }")
	expect(t, stopped, denied, "not today", "line 2", "No call had run")
}

func TestEveryCallIsAccountedFor(t *testing.T) {
	t.Parallel()
	var served atomic.Int32
	run := func(code string) Outcome {
		served.Store(0)
		return NewEngine().Run(t.Context(), code, func(ctx context.Context, r Request) Reply {
			served.Add(1)
			return echo(ctx, r)
		}, hide)
	}
	const each = "Array.from({length: 40}, (_, id) => id).forEach(async (id) => { %s }); return 'Updated 40 records'"
	got := run(fmt.Sprintf(each, "await mcp.call('s', 't', {id}); await mcp.call('s', 't', {id})"))
	expect(t, got, completed, "Updated 40 records", "returned before", "80 call(s)")
	if served.Load() != 80 {
		t.Errorf("%d calls were made", served.Load())
	}
	expect(t, run(fmt.Sprintf(each, "await mcp.call('s', id == 7 ? 'fail' : 't', {id})")), failed,
		"did not await", "no such row", "40 call(s) had already run", `s fail {"id":7}: error`)
	expect(t, run(fmt.Sprintf(each, "await mcp.call('s', 't', id.a.b)")), failed, "TypeError", "line 1",
		"No call had run")
	expect(t, run("async function main() { await mcp.call('s', 't'); null.x }\nmain()"), failed, "TypeError",
		"1 call(s)")
	expect(t, run("try { await mcp.call('s', 'fail') } catch (e) { return [e instanceof Error, e.status] }"), completed,
		`[true,"error"]`, "1 of the script's 1 call(s) failed", "s fail {}: error (no such row)")
	expect(t, run("const early = mcp.call('s', 'fail'); await mcp.call('s', 't'); await early.catch(() => {})"),
		completed, "1 of")
	expect(t, run("for (let n = 0; n < 20; n++) mcp.call('s', 'hang'); throw 1"), failed, "16 call(s) had",
		"4 call(s) were not sent")
}

func TestTimers(t *testing.T) {
	t.Parallel()
	run := func(code string) Outcome { return NewEngine().Run(t.Context(), code, echo, hide) }
	expect(
		t,
		run(
			`const began = Date.now(); await new Promise((done) => setTimeout(done, 50)); return Date.now() - began >= 49`,
		),
		completed,
		"true",
	)
	expect(t, run(`setTimeout(console.log, 900, "c"); setTimeout(console.log, 0, "a"); setTimeout(console.log, 0, "b")
		clearTimeout(setTimeout(console.log, 1e9, "never"))`), completed, "a\nb\nc")
	expect(t, run(`setTimeout(() => mcp.call("s", "t"), 1); return "early"`), completed, "early", "1 call(s) in all")
	expect(t, run(`setTimeout(() => null.x)`), failed, "TypeError")
	expect(t, run(`await new Promise((done) => setTimeout(done, 3600_000))`), failed, "300 seconds")
}

func TestKeysReachCallsButNotTheOutcome(t *testing.T) {
	t.Parallel()
	const start = `const {text} = await mcp.call("s", "t", "x".repeat(110) + "sk-0123456789abcdef");`
	for _, code := range []string{"console.log(text); return text.length", "throw new Error('x'.repeat(3870) + text)"} {
		got := NewEngine().Run(t.Context(), "\n"+start+"\n"+code, echo, hide)
		if strings.Contains(got.Text, "sk-") || !strings.Contains(got.Text, "***") {
			t.Errorf("%s gave %s", code, got.Text)
		}
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	for code, want := range map[string]string{
		`const f = () => f() + 1; f()`:                                     "stack overflow",
		`await new Promise(() => {})`:                                      "never settle",
		`const a = []; for (;;) a.push("x".repeat(1e5) + a.length)`:        "8 MB",
		`globalThis.a = null; for (;;) a = {a}`:                            "8 MB",
		`new ArrayBuffer(1e9)`:                                             "8 MB",
		`const line = "x".repeat(1e5); for (;;) console.log(line)`:         "8 MB",
		`const s = "x".repeat(1e5); for (;;) mcp.call("s", "hang", s)`:     "8 MB",
		`const f = async () => { await 0; return [await f()] }; await f()`: "8 MB",
	} {
		engine := NewEngine()
		engine.limits.Memory, engine.limits.CPU = 8<<20, time.Minute
		expect(t, engine.Run(t.Context(), code, echo, hide), failed, want)
	}
	for _, code := range []string{
		`for (;;) try { for (;;); } catch {}`,
		`for (;;) await 0`,
		`/(a+)+$/.test("a".repeat(99) + "b")`,
		`Array.prototype.indexOf.call({length: 2 ** 50}, 1)`,
	} {
		engine := NewEngine()
		engine.limits.CPU = 200 * time.Millisecond
		expect(t, engine.Run(t.Context(), code, echo, hide), failed, "0.2 seconds")
	}
}

func TestWaitingIsNotComputing(t *testing.T) {
	t.Parallel()
	engine := NewEngine()
	engine.limits.CPU = 500 * time.Millisecond
	expect(
		t,
		engine.Run(t.Context(), `await mcp.call("s", "t"); return "done"`, func(ctx context.Context, r Request) Reply {
			<-time.After(engine.limits.CPU + 100*time.Millisecond)
			return echo(ctx, r)
		}, hide),
		completed,
		"done",
	)
}

func TestCallsAndScriptsWaitTheirTurnUntilCancelled(t *testing.T) {
	t.Parallel()
	engine := NewEngine()
	ctx, cancel := context.WithCancel(t.Context())
	var served atomic.Int32
	var scripts sync.WaitGroup
	for range maxScripts + 2 {
		scripts.Go(func() {
			expect(
				t,
				engine.Run(
					ctx,
					`await Promise.all(Array.from({length: 40}, () => mcp.call("s", "hang")))`,
					func(ctx context.Context, r Request) Reply {
						if served.Add(1) == maxScripts*maxInFlight {
							cancel()
						}
						return echo(ctx, r)
					},
					hide,
				),
				failed,
				"cancelled",
			)
		})
	}
	scripts.Wait()
	cancel()
	if got := served.Load(); got != maxScripts*maxInFlight {
		t.Errorf("%d calls were served", got)
	}
}

func BenchmarkRun(b *testing.B) {
	const row = `{"id":12345,"name":"customer number 12345","amount":12.5,"tags":["a","b"]},`
	rows := "[" + strings.Repeat(row, 10_000_000/len(row)) + `{"amount":0}]`
	for name, code := range map[string]string{"empty": "", "sum-10MB": `return (await mcp.call("s", "t")).data.reduce((sum, row) => sum + row.amount, 0)`} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if got := NewEngine().Run(b.Context(), code, func(context.Context, Request) Reply { return Reply{Status: completed, Text: rows} }, hide); got.Status != completed {
					b.Fatal(got)
				}
			}
		})
	}
}
