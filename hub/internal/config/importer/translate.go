package importer

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/config"
)

var (
	claudeVariable = regexp.MustCompile(`\$\{([A-Za-z_]\w*)(:-[^{}]*)?\}`)
	cursorAuth     = map[string]string{"CLIENT_ID": "clientId", "CLIENT_SECRET": "clientSecret"}
)

// translate rewrites what only one client means by an entry, and returns notes
// for the user. What clients have in common is left to [config.NewFound].
func translate(client string, entry hujson.Value) (notes []string) {
	if client == claudeCode {
		config.ReplaceText(entry, func(text string) string {
			return claudeVariable.ReplaceAllStringFunc(text, translateClaudeVariable)
		})
	}
	if auth := config.Field(entry, "auth"); config.Field(auth, "CLIENT_ID").Value != nil {
		rename(auth, cursorAuth)
		rename(entry, map[string]string{"auth": "oauth"})
	}
	// No valid number of seconds is this large, so these are milliseconds.
	written := config.Text(config.Field(entry, "timeout"))
	if n, err := strconv.ParseFloat(written, 64); err == nil && (n > config.MaxTimeout || client == claudeCode && n >= 1000) {
		seconds := min(n/1000, config.MaxTimeout)
		eachMember(entry, func(member *hujson.ObjectMember) {
			if config.Text(member.Name) == "timeout" {
				member.Value.Value = hujson.Float(seconds)
			}
		})
		notes = append(notes, fmt.Sprintf("Its timeout of %.0f is taken for milliseconds, and becomes %g seconds.", n, seconds))
	}
	return notes
}

func translateClaudeVariable(written string) string {
	match := claudeVariable.FindStringSubmatch(written)
	switch match[1] {
	case "CLAUDE_PROJECT_DIR", "workspaceFolder":
		return "${workspaceFolder}"
	case "userHome":
		return "${userHome}"
	}
	return "${env:" + match[1] + match[2] + "}"
}

func rename(object hujson.Value, names map[string]string) {
	eachMember(object, func(member *hujson.ObjectMember) {
		if name := names[config.Text(member.Name)]; name != "" {
			member.Name.Value = hujson.String(name)
		}
	})
}

func eachMember(v hujson.Value, visit func(*hujson.ObjectMember)) {
	if object, ok := v.Value.(*hujson.Object); ok {
		for i := range object.Members {
			visit(&object.Members[i])
		}
	}
}
