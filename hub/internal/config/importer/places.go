package importer

import (
	"cmp"
	"os"
	"path/filepath"
)

const (
	rooCode       = "Roo Code"
	zooCode       = "Zoo Code"
	cline         = "Cline"
	vsCode        = "VS Code"
	claudeDesktop = "Claude Desktop"
	claudeCode    = "Claude Code"
	cursor        = "Cursor"
)

// workspacePlaces leaves out .roo/mcp.json, which is read as it is.
func workspacePlaces(workspaces []string) (places []Source) {
	for _, folder := range workspaces {
		places = append(places,
			Source{Client: vsCode, Path: filepath.Join(folder, ".vscode", "mcp.json"), Workspace: folder},
			Source{Client: claudeCode, Path: filepath.Join(folder, ".mcp.json"), Workspace: folder},
			Source{Client: cursor, Path: filepath.Join(folder, ".cursor", "mcp.json"), Workspace: folder},
		)
	}
	return places
}

// userPlaces is in the order in which clients win a name that several use.
func userPlaces() (places []Source) {
	home, _ := os.UserHomeDir()
	settings, _ := os.UserConfigDir()
	editors := []string{
		filepath.Join(settings, "Code"), filepath.Join(settings, "Code - Insiders"), filepath.Join(settings, "VSCodium"),
		filepath.Join(settings, "Cursor"), filepath.Join(settings, "Windsurf"),
		filepath.Join(home, ".vscode-server", "data"),
		filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "code-server"),
	}
	add := func(client string, elem ...string) {
		// Without a home folder it would be relative, and pass a project's file off as the user's.
		if path := filepath.Join(elem...); filepath.IsAbs(path) {
			places = append(places, Source{Client: client, Path: path})
		}
	}
	inEditors := func(client, file string) {
		for _, editor := range editors {
			add(client, editor, "User", file)
		}
	}
	inEditors(rooCode, "globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json")
	inEditors(rooCode, "globalStorage/rooveterinaryinc.roo-cline/settings/cline_mcp_settings.json")
	inEditors(zooCode, "globalStorage/zoocodeorganization.zoo-code/settings/mcp_settings.json")
	inEditors(cline, "globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json")
	add(cline, home, ".cline/data/settings/cline_mcp_settings.json")
	inEditors(vsCode, "mcp.json")
	add(claudeDesktop, settings, "Claude/claude_desktop_config.json")
	add(claudeCode, cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json")
	add(cursor, home, ".cursor/mcp.json")
	return places
}
