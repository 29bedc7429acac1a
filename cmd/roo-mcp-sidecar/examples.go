package main

import (
	"strings"

	"github.com/spf13/cobra"
)

// examples are shown by --help, by command.
var examples = map[string][]string{
	"setup":    {"", "codex --share memory", "--undo"},
	"connect":  {"claude-code", "gemini -- --approval editor --scripts"},
	"import":   {"--dry-run", "team.json --only docs"},
	"servers":  {"--wait 2m"},
	"tools":    {"", "read a file"},
	"describe": {"memory", "mcp--memory--search_nodes", "--adhoc 'node build/index.js'"},
	"call": {
		"mcp--memory--search_nodes query=tea", "mcp--files--write_file path=notes.md content=@draft.md",
		"mcp--browser--browser_take_screenshot --save shots", `mcp--everything--echo '{"message": "hello"}'`,
	},
	"read":   {"docs docs://readme"},
	"prompt": {"docs review file=main.go"},
	"run":    {"tidy.js --yes"},
	"add": {
		"memory -- npx -y @modelcontextprotocol/server-memory", "com.example/notes",
		"docs https://mcp.example.com/mcp --header 'Authorization: Bearer ${secret:DOCS}'",
	},
	"find":   {"postgres"},
	"update": {"", "memory"},
	"set": {
		"memory shared workspace", "fetch sandbox.network example.com '*.example.org'", "memory idleTimeout --unset",
		"logContent true",
	},
	"enable":    {"memory"},
	"disable":   {"memory"},
	"remove":    {"memory"},
	"restart":   {"memory"},
	"status":    {"--json"},
	"stop":      {"memory"},
	"allow":     {"memory read_graph search_nodes"},
	"rule":      {"list"},
	"rule list": {"--json"},
	"rule add": {
		"deny memory 'delete_*' --project",
		"allow files 'read_*' --when 'path:under=${workspaceFolder}'",
	},
	"rule remove":   {"3"},
	"trust":         {"", "--files"},
	"secret":        {"list"},
	"secret list":   {"--json"},
	"secret set":    {"GITHUB_TOKEN"},
	"secret delete": {"GITHUB_TOKEN"},
	"login":         {"docs"},
	"logout":        {"docs"},
	"doctor":        {"", "memory"},
	"log":           {"--agent codex --since 2h", "--follow", "--summary"},
	"gateway":       {"--agent my-agent --servers memory,docs"},
	"serve":         {"--config servers.json"},
	"schema":        {"config"},
}

func addExamples(command *cobra.Command) {
	var lines []string
	for _, args := range examples[strings.TrimPrefix(command.CommandPath(), "roo-mcp-sidecar ")] {
		lines = append(lines, strings.TrimRight("  "+command.CommandPath()+" "+args, " "))
	}
	command.Example = strings.Join(lines, "\n")
	for _, child := range command.Commands() {
		addExamples(child)
	}
}
