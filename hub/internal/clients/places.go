package clients

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const (
	rooCode       = "Roo Code"
	zooCode       = "Zoo Code"
	cline         = "Cline"
	vsCode        = "VS Code"
	claudeDesktop = "Claude Desktop"
	claudeCode    = "Claude Code"
	cursor        = "Cursor"
	codex         = "Codex"
	gemini        = "Gemini CLI"
	copilot       = "Copilot CLI"
	opencode      = "opencode"
	kiloCode      = "Kilo Code"
	zed           = "Zed"
	windsurf      = "Windsurf"
	continueDev   = "Continue"
	goose         = "Goose"
	unknown       = "File"
)

// projectFiles leaves out .roo/mcp.json, which is read as it is.
var projectFiles = [][2]string{
	{vsCode, ".vscode/mcp.json"}, {claudeCode, ".mcp.json"}, {cursor, ".cursor/mcp.json"},
	{codex, ".codex/config.toml"}, {gemini, ".gemini/settings.json"}, {copilot, ".github/mcp.json"},
	{opencode, "opencode.json*"}, {opencode, ".opencode/opencode.json*"},
	{kiloCode, "kilo.json*"}, {kiloCode, ".kilo/kilo.json*"}, {kiloCode, ".kilocode/mcp.json"},
	{zed, ".zed/settings.json"}, {continueDev, ".continue/mcpServers/*"},
}

// otherFiles tell whose a file is that has been moved or copied.
var otherFiles = [][2]string{
	{claudeCode, ".claude.json"},
	{claudeDesktop, "claude_desktop_config.json"},
	{cline, "cline_mcp_settings.json"},
	{copilot, "mcp-config.json"},
	{windsurf, "mcp_config.json"},
	{rooCode, "mcp_settings.json"},
	{rooCode, ".roo/mcp.json"},
}

type places []Source

// add takes a file within folder, or a pattern for those that exist.
func (p *places) add(client, folder, pattern, workspace string) {
	// Without a home folder it would be relative, and pass a project's file off as the user's.
	if !filepath.IsAbs(folder) {
		return
	}
	files := []string{pattern}
	if strings.Contains(pattern, "*") {
		files, _ = fs.Glob(os.DirFS(folder), pattern)
	}
	for _, file := range files {
		if readers[path.Ext(file)] != nil || file == pattern {
			*p = append(*p, Source{Client: client, Path: filepath.Join(folder, file), Workspace: workspace})
		}
	}
}

func workspacePlaces(workspaces []string) (found places) {
	for _, folder := range workspaces {
		for _, file := range projectFiles {
			found.add(file[0], folder, file[1], folder)
		}
	}
	return found
}

// userPlaces is in the order in which clients keep a name that several use.
func userPlaces() (found places) {
	home, _ := os.UserHomeDir()
	settings, _ := os.UserConfigDir()
	moved := func(variable string, usual ...string) string {
		return cmp.Or(strings.TrimSpace(os.Getenv(variable)), filepath.Join(usual...))
	}
	dotConfig := moved("XDG_CONFIG_HOME", home, ".config") // on every system
	var editors []string
	for _, name := range []string{"Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf"} {
		editors = append(editors, filepath.Join(settings, name))
	}
	editors = append(editors, filepath.Join(home, ".vscode-server", "data"),
		filepath.Join(moved("XDG_DATA_HOME", home, ".local", "share"), "code-server"))
	add := func(client, folder string, patterns ...string) {
		for _, pattern := range patterns {
			found.add(client, folder, pattern, "")
		}
	}
	named := func(client, variable string) {
		if file := moved(variable); file != "" {
			add(client, filepath.Dir(file), filepath.Base(file))
		}
	}
	inEditors := func(client, file string) {
		for _, editor := range editors {
			add(client, editor, "User/"+file)
		}
	}
	inEditors(rooCode, "globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json")
	inEditors(rooCode, "globalStorage/rooveterinaryinc.roo-cline/settings/cline_mcp_settings.json")
	inEditors(zooCode, "globalStorage/zoocodeorganization.zoo-code/settings/mcp_settings.json")
	named(cline, "CLINE_MCP_SETTINGS_PATH")
	add(cline, moved("CLINE_DATA_DIR", moved("CLINE_DIR", home, ".cline"), "data"), "settings/cline_mcp_settings.json")
	inEditors(cline, "globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json")
	inEditors(vsCode, "mcp.json")
	inEditors(vsCode, "profiles/*/mcp.json")
	inEditors(vsCode, "settings.json")
	add(claudeDesktop, os.Getenv("LOCALAPPDATA"),
		"Packages/*Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json")
	add(claudeDesktop, settings, "Claude/claude_desktop_config.json")
	add(claudeCode, moved("CLAUDE_CONFIG_DIR", home), ".claude.json")
	add(cursor, home, ".cursor/mcp.json")
	add(codex, moved("CODEX_HOME", home, ".codex"), "config.toml")
	add(gemini, moved("GEMINI_CLI_HOME", home), ".gemini/settings.json")
	add(copilot, moved("COPILOT_HOME", home, ".copilot"), "mcp-config.json")
	named(opencode, "OPENCODE_CONFIG")
	add(opencode, dotConfig, "opencode/opencode.json", "opencode/opencode.jsonc", "opencode/config.json")
	add(kiloCode, dotConfig, "kilo/kilo.json", "kilo/kilo.jsonc", "kilo/opencode.json*", "kilo/config.json")
	inEditors(kiloCode, "globalStorage/kilocode.kilo-code/settings/mcp_settings.json")
	if runtime.GOOS == "windows" {
		add(zed, settings, "Zed/settings.json")
		add(goose, settings, "Block/goose/config/config.yaml")
	} else {
		add(zed, dotConfig, "zed/settings.json")
		add(goose, dotConfig, "goose/config.yaml")
	}
	add(windsurf, dotConfig, "devin/mcp_config.json") // Devin Desktop, which it has become
	add(windsurf, home, ".codeium/windsurf/mcp_config.json")
	add(continueDev, moved("CONTINUE_GLOBAL_DIR", home, ".continue"), "config.yaml", "mcpServers/*")
	return found
}

// clientByName knows a client's file by the end of its path.
func clientByName(file string) string {
	parts := strings.Split(filepath.ToSlash(file), "/")
	for _, known := range slices.Concat(otherFiles, projectFiles) {
		end := parts[max(0, len(parts)-1-strings.Count(known[1], "/")):]
		if matches, _ := path.Match(known[1], path.Join(end...)); matches {
			return known[0]
		}
	}
	return unknown
}

// userFiles lists where a client may keep the user's own servers, the likeliest first.
func userFiles(client string) (files []string) {
	for _, place := range userPlaces() {
		if place.Client == client {
			files = append(files, place.Path)
		}
	}
	return files
}
