package clients

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/foreign"
	"roo-mcp-sidecar/hub/internal/jsonc"
)

// This file holds what only one client means by a value or by the rest of its
// file. Fields that are merely spelt differently are left to foreign.NewFound.

var (
	bracedVariable   = regexp.MustCompile(`\$\{([A-Za-z_]\w*)(:-[^{}]*)?\}`)
	shellVariable    = regexp.MustCompile(bracedVariable.String() + `|\$([A-Z_][A-Z0-9_]*)\b`)
	capitalVariable  = regexp.MustCompile(`\$\{([A-Z_][A-Z0-9_]*)(:-[^{}]*)?\}`)
	opencodeVariable = regexp.MustCompile(`\$?\{env:(\w+)\}`)
	fileVariable     = regexp.MustCompile(`\$?\{file:([^{}]+)\}`)
	continueVariable = regexp.MustCompile(`\$\{\{\s*(?:secrets|inputs)\.([^\s{}]+)\s*\}\}`)
	expandedHere     = regexp.MustCompile(`^~(?:/|$)|\$\{(?:env:|secret:|userHome|workspaceFolder)`)
	editorVariable   = regexp.MustCompile(
		`\$\{(?:(?:config|command|workspaceFolder):[^{}]+|file\w*|relativeFile\w*|cwd|execPath)\}`)

	// variables is how each client writes those of the environment.
	variables = map[string]*regexp.Regexp{
		claudeCode: bracedVariable,
		gemini:     shellVariable,
		copilot:    shellVariable,
		unknown:    capitalVariable,
	}
)

// clientByShape knows a file by what only one client writes.
func clientByShape(root hujson.Value, entries []hujson.ObjectMember) string {
	anyHas := func(fields ...string) bool {
		return slices.ContainsFunc(entries, func(entry hujson.ObjectMember) bool {
			return slices.ContainsFunc(fields, func(field string) bool { return has(entry.Value, field) })
		})
	}
	anyOfType := func(types ...string) bool {
		return slices.ContainsFunc(entries, func(entry hujson.ObjectMember) bool {
			return slices.Contains(types, text(entry.Value, "type"))
		})
	}
	switch {
	case has(root, "mcp_servers"):
		return codex
	case has(root, "context_servers"):
		return zed
	case anyHas("cmd", "uri") || anyOfType("builtin"):
		return goose
	case jsonc.Elements(jsonc.Field(root, "mcpServers")) != nil:
		return continueDev
	case anyOfType("local", "remote") && has(root, "mcp"):
		return opencode
	case anyOfType("local") || anyHas("tools"):
		return copilot
	case anyHas("includeTools", "excludeTools", "httpUrl", "trust"):
		return gemini
	case has(root, "servers") || has(jsonc.Field(root, "mcp"), "servers"):
		return vsCode
	}
	return unknown
}

func has(v hujson.Value, field string) bool    { return jsonc.Field(v, field).Value != nil }
func text(v hujson.Value, field string) string { return jsonc.Text(jsonc.Field(v, field)) }

// A translation is one entry on its way, with the file that it stands in.
type translation struct {
	client, name string
	root, entry  hujson.Value
	notes        []string
	path         string   // of its file
	folders      []string // the projects whose settings count for it
	private      bool     // it is the user's own server for one project
	claudeFile   func() hujson.Value
	verdicts
}

func (t *translation) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(t.notes, note) && len(t.notes) < 20 {
		t.notes = append(t.notes, note)
	}
}

func (t *translation) run() foreign.Found {
	refusal := t.refusal()
	triesBoth := t.client == vsCode && text(t.entry, "type") == "http"
	t.translateVariables()
	t.translateTimeouts()
	t.readRestrictions()
	switch t.client {
	case codex:
		if has(t.entry, "url") && !has(t.entry, "type") {
			jsonc.Put(t.entry, "type", config.StreamableHTTP)
		}
	case zed:
		jsonc.Take(t.entry, "settings")
	}
	found := foreign.NewFound(t.name, t.entry)
	found.Notes, found.DoubtedType = append(t.notes, found.Notes...), triesBoth
	found.AlwaysAllow = append(found.AlwaysAllow, t.allowed...)
	found.Denied, found.Asked = distinct(t.denied), distinct(found.Asked, t.asked)
	refusal, found.Unexpressed = cmp.Or(refusal, t.unexpressed), t.unexpressed != ""
	if refusal != "" {
		found.Invalid, found.MissingType = refusal, false
	}
	return found
}

// refusal explains an entry that names no launch, because its client has one built in.
func (t *translation) refusal() string {
	switch launches := has(t.entry, "command") || has(t.entry, "url") || has(t.entry, "cmd") || has(t.entry, "uri"); {
	case launches:
	case t.client == goose:
		return "It is part of Goose, and no server that another program can run."
	case t.client == zed:
		return "A Zed extension runs it, and the file does not say how: add it by its command."
	case has(t.entry, "uses"):
		return "It is a block from Continue's hub, and the file does not say how it runs: add it by its command."
	}
	return ""
}

func (t *translation) translateVariables() {
	pattern := variables[t.client]
	if t.client == unknown && lists(t.entry, "args", "-c") {
		pattern = nil // a script expands such names itself
	}
	jsonc.ReplaceText(t.entry, func(value string) string {
		if pattern != nil {
			value = pattern.ReplaceAllStringFunc(value, func(written string) string {
				return t.ourVariable(pattern.FindStringSubmatch(written))
			})
		}
		switch t.client {
		case opencode, kiloCode, windsurf:
			value = opencodeVariable.ReplaceAllString(value, "$${env:$1}")
			value = fileVariable.ReplaceAllStringFunc(value, func(written string) string {
				file := fileVariable.FindStringSubmatch(written)[1]
				t.note("It read the file %s: enter that file's content when you are asked.", file)
				return "${input:" + t.name + "_" + path.Base(file) + "}"
			})
		case codex:
			if expandedHere.MatchString(value) {
				t.note("A leading ~ and ${…} are expanded here, though Codex passes them on as written.")
			}
		case continueDev:
			value = continueVariable.ReplaceAllString(value, "$${input:$1}")
		case vsCode, cursor:
			value = strings.ReplaceAll(value, "${workspaceRoot}", "${workspaceFolder}")
			for _, written := range editorVariable.FindAllString(value, -1) {
				t.note("Only the editor knows %s, so it stays as written: put its value in its place.", written)
			}
		}
		return value
	})
}

func (t *translation) ourVariable(match []string) string {
	name := cmp.Or(match[1], match[len(match)-1])
	switch name {
	case "CLAUDE_PROJECT_DIR", "workspaceFolder":
		return "${workspaceFolder}"
	case "userHome", "workspaceFolderBasename", "pathSeparator":
		return "${" + name + "}"
	}
	if t.client == unknown {
		t.note("%s is taken for an environment variable.", match[0])
	}
	return "${env:" + name + match[2] + "}"
}

func (t *translation) translateTimeouts() {
	if foreign.Number(jsonc.Field(t.entry, "tool_timeout_sec")) > config.MaxTimeout {
		jsonc.Put(t.entry, "tool_timeout_sec", config.MaxTimeout)
		t.note("Its timeout is cut to %d seconds.", config.MaxTimeout)
	}
	n := foreign.Number(jsonc.Field(t.entry, "timeout"))
	inMilliseconds := slices.Contains([]string{gemini, copilot, opencode}, t.client) ||
		t.client == kiloCode && has(t.root, "mcp") || t.client == claudeCode && n >= 1000
	if !math.IsNaN(n) && inMilliseconds {
		jsonc.Put(t.entry, "timeout", foreign.Seconds(n))
		t.note("Its timeout of %.0f milliseconds becomes %g seconds.", n, foreign.Seconds(n))
	}
}
