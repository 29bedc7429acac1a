package foreign

import (
	"strings"
	"testing"
)

func TestACommandLineIsReadAsAShellWould(t *testing.T) {
	for line, want := range map[string]string{
		`srv $HOME/notes --match "\d+" # a comment`:      `srv|${userHome}/notes|--match|\d+`,
		`srv "$A-${B}" ${C:-x} '$D' \$E a#b $(pwd) $PWD`: `srv|${env:A}-${env:B}|${env:C:-x}|$D|$E|a#b|${workspaceFolder}|${workspaceFolder}`,
		`srv a\ b "c\"d\\" $'e\tf' ${secret:my-key} ~/g`: "srv|a b|c\"d\\|e\tf|${secret:my-key}|~/g",
		"# start it\r\nsrv \\\r\n  'two\nlines'":         "srv|two\nlines",
		`node build\index.js`:                            `node|build\index.js`,
		`node C:\new\a.js 'it' "D:\my dir\" \\host\dir`:  `node|C:\new\a.js|it|D:\my dir\|\\host\dir`,
		`%APPDATA%\srv.exe "{\"a\":1}" $env:KEY`:         `${env:APPDATA}\srv.exe|{"a":1}|${env:KEY}`,
	} {
		entry, err := parseCommandLine(line, false)
		must(t, err)
		equal(t, entry.Command+"|"+strings.Join(entry.Args, "|"), want)
	}
	entry, err := parseCommandLine(`srv dir\_a\ ..\.b`, true)
	must(t, err)
	equal(t, entry.Args, []string{`dir\_a\`, `..\.b`})
	for line, want := range map[string]string{"srv $(cat key)": "$(cat key)", "srv $1": "$1", "srv > log": "no shell", "a; b": "no shell", "srv &": "no shell", strings.Repeat("$(", 1<<20): "limit"} {
		_, err := parseCommandLine(line, false)
		contains(t, err, want)
	}
}

func TestAnAddressNeedsNoScheme(t *testing.T) {
	for text, scheme := range map[string]string{
		"mcp.a.example/mcp": "https", "a.example": "https", "a.example:8443": "https", "mcp.tools.sh/sse?a=1": "https",
		"localhost:3000/mcp": "http", "127.0.0.1:8/sse": "http", "[::1]:8": "http", "box:8080/mcp": "http", "192.168.1.2/mcp": "http",
		"server.py": "", "srv": "", "./a.example": "", "bin/srv": "", "python3.12": "", ".venv/bin/srv": "", "a.example --flag": "",
	} {
		got, _, _ := strings.Cut(pasted(t, text).Read().URL, "://")
		equal(t, text+" "+got, text+" "+scheme)
	}
}
