package main

import (
	"cmp"
	"encoding/json"
	"log"
	"os"
	"strconv"
	"strings"

	"roo-mcp-sidecar/test/fakeserver/script"
)

const (
	codeMethodNotFound     = -32601
	codeUnsupportedVersion = -32022
)

func (s *server) handle(m message) {
	var p struct {
		Cursor, URI   string
		Arguments     map[string]string
		Argument      struct{ Value string }
		Notifications json.RawMessage
	}
	decode(m.Params, &p)
	switch m.Method {
	case "server/discover":
		s.discover(m)
	case "initialize":
		if s.ListsOnly == "legacy" {
			s.Protocol = ""
		}
		if s.Protocol == script.Modern {
			s.refuse(m, codeUnsupportedVersion)
			return
		}
		if s.Greeting != nil {
			s.reply(m, s.Greeting)
			return
		}
		s.reply(m, object{
			"protocolVersion": cmp.Or(s.Protocol, "2025-11-25"), "capabilities": s.capabilities(),
			"serverInfo": object{"name": "fake", "version": "1"}, "instructions": s.Instructions,
		})
	case "subscriptions/listen":
		s.mu.Lock()
		s.streams = append(s.streams, m.ID)
		s.mu.Unlock()
		s.notify("notifications/subscriptions/acknowledged", object{
			"notifications": p.Notifications, "_meta": object{"io.modelcontextprotocol/subscriptionId": m.ID},
		})
	case "tools/list":
		s.reply(m, s.toolsPage(p.Cursor))
		if s.AnnounceOnList {
			s.announce("notifications/tools/list_changed", object{})
		}
	case "resources/list":
		s.reply(m, object{"resources": []object{{"uri": "fake://readme", "name": "readme"}}})
	case "resources/templates/list":
		s.reply(m, object{"resourceTemplates": []object{{"uriTemplate": "fake://notes/{id}", "name": "note"}}})
	case "resources/read":
		if p.URI != "fake://hang" {
			s.reply(m, object{"contents": []object{{"uri": p.URI, "text": "contents of " + p.URI}}})
		}
	case "prompts/list":
		s.reply(m,
			object{"prompts": []object{{"name": "greet", "arguments": []object{{"name": "who", "required": true}}}}})
	case "prompts/get":
		s.reply(m, object{
			"messages": []object{
				{"role": "user", "content": object{"type": "text", "text": "Hello, " + p.Arguments["who"]}},
			},
		})
	case "completion/complete":
		s.reply(m, object{"completion": object{"values": []string{p.Argument.Value + "orld"}}})
	case "ping", "resources/subscribe", "resources/unsubscribe":
		s.reply(m, object{})
	default:
		s.refuse(m, codeMethodNotFound)
	}
}

func (s *server) discover(m message) {
	switch {
	case s.Protocol == script.Modern:
		s.reply(m, object{
			"resultType": "complete", "supportedVersions": []string{script.Modern},
			"capabilities": s.capabilities(), "instructions": s.Instructions,
		})
	case s.OnDiscover == "exit":
		os.Exit(1)
	case s.OnDiscover != "ignore":
		s.refuse(m, codeMethodNotFound)
	}
}

func (s *server) capabilities() object {
	offered := object{"tools": object{"listChanged": true}}
	if s.Resources {
		offered["resources"] = object{"subscribe": true, "listChanged": true}
		offered["prompts"], offered["completions"] = object{}, object{}
	}
	return offered
}

func (s *server) toolsPage(cursor string) object {
	tools := s.tools()
	from, _ := strconv.Atoi(cursor)
	to := min(from+cmp.Or(s.PageSize, len(tools)), len(tools))
	page := object{"tools": tools[from:to]}
	if s.TTLMs > 0 {
		page["ttlMs"] = s.TTLMs
	}
	if to < len(tools) {
		page["nextCursor"] = strconv.Itoa(to)
	} else if s.RepeatCursor {
		page["nextCursor"] = strconv.Itoa(from)
	}
	return page
}

func (s *server) tools() []json.RawMessage {
	if s.ToolsFile != "" {
		content, err := os.ReadFile(s.ToolsFile)
		if err != nil {
			log.Fatal(err)
		}
		var file struct{ Tools []json.RawMessage }
		decode(content, &file)
		return file.Tools
	}
	if s.Tools != nil {
		return s.Tools
	}
	var tools []json.RawMessage
	for name := range strings.FieldsSeq("echo raw env big hang wait progress crash relist touch flood elicit roots") {
		tools = append(tools, encode(
			object{"name": name, "description": "The " + name + " tool.", "inputSchema": object{"type": "object"}}))
	}
	return tools
}
