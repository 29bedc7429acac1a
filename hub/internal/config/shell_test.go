package config

import (
	"fmt"
	"os"
	"path/filepath"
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

func TestAnEnvFileKeepsBackslashes(t *testing.T) {
	env, err := readEnvFile(write(t, filepath.Join(t.TempDir(), ".env"), strings.Join([]string{
		`A=C:\new\dir`, `B="C:\new\rust\"`, `C='D:\'`, `D="C:\\new\\dir"`, `E="\d+\n\"x\""`, `F="\\host\new" # share`, `G="me\admin"`,
	}, "\r\n")))
	must(t, err)
	equal(t, env, map[string]string{"A": `C:\new\dir`, "B": `C:\new\rust\`, "C": `D:\`, "D": `C:\new\dir`, "E": "\\d+\n\"x\"", "F": `\\host\new`, "G": `me\admin`})
}

func TestWatchingIsBoundedByFiles(t *testing.T) {
	defer func(limit int) { maxWatchedFiles = limit }(maxWatchedFiles)
	maxWatchedFiles = 10
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for folder, files := range map[string]int{"data": 20, "src": 3} {
		must(t, os.Mkdir(filepath.Join(root, folder), 0o755))
		for i := range files {
			write(t, filepath.Join(root, folder, fmt.Sprint(i)), "")
		}
	}
	folders := takeSurvey([]string{root}).folders
	equal(t, []bool{folders[root], folders[filepath.Join(root, "data")], folders[filepath.Join(root, "src")]}, []bool{true, false, true})
}
