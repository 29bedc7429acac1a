package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"roo-mcp-sidecar/test/fakeserver/script"
)

func (s *server) call(m message) {
	var p struct {
		Name           string
		Arguments      json.RawMessage
		InputResponses map[string]json.RawMessage
		Meta           struct{ ProgressToken json.RawMessage } `json:"_meta"`
	}
	decode(m.Params, &p)
	var args struct {
		Result, Params        json.RawMessage
		Bytes, Count, EveryMs int
		Path, Stderr, URI     string
	}
	decode(p.Arguments, &args)
	text := string(p.Arguments)
	switch p.Name {
	case "raw":
		s.reply(m, args.Result)
		return
	case "env":
		cwd, _ := os.Getwd()
		text = string(encode(object{"env": os.Environ(), "cwd": cwd, "args": os.Args[1:]}))
	case "big":
		const line = "0123456789 abcdefghijklmnopqrstuvwxyz 0123456789 "
		text = strings.Repeat(line, args.Bytes/len(line)+1)[:args.Bytes]
	case "hang":
		return
	case "announce":
		s.announce(args.Path, object{})
	case "wait", "freeze":
		awaitFile(args.Path)
	case "progress":
		for i := 0; i != args.Count; i++ {
			s.notify("notifications/progress",
				object{"progressToken": p.Meta.ProgressToken, "progress": i + 1, "message": "working"})
			time.Sleep(time.Duration(args.EveryMs) * time.Millisecond)
		}
	case "crash":
		fmt.Fprintln(os.Stderr, os.ExpandEnv(args.Stderr))
		os.Exit(7)
	case "relist":
		s.announce("notifications/tools/list_changed", object{})
	case "touch":
		s.announce("notifications/resources/updated", object{"uri": args.URI})
	case "flood":
		for i := range args.Count {
			fmt.Fprintf(os.Stderr, "line %d %s\n", i, strings.Repeat("x", 1000))
			s.notify("notifications/message", object{"level": "info", "data": strings.Repeat("y", 1000)})
			s.notify("notifications/tools/list_changed", object{})
		}
		s.note(script.Event{Pid: os.Getpid(), Method: "flooded"})
	case "roots":
		text = string(s.ask("roots/list", json.RawMessage("{}")))
	case "elicit":
		switch {
		case s.Protocol != script.Modern:
			text = string(s.ask("elicitation/create", args.Params))
		case p.InputResponses != nil:
			text = string(p.InputResponses["question"])
		default:
			s.reply(m, object{"resultType": "input_required", "inputRequests": object{
				"question": object{"method": "elicitation/create", "params": args.Params},
			}})
			return
		}
	}
	s.reply(m, object{"content": []object{{"type": "text", "text": text}}})
}
