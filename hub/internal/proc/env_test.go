package proc

import (
	"slices"
	"testing"
)

func TestChildEnvironment(t *testing.T) {
	parent := []string{"Path=old", "HOME=/h", "https_proxy=p", "AWS_SECRET_ACCESS_KEY=s", "TERM=() { :; }", `=C:=C:\`}
	own := map[string]string{"PATH": "new", "apiKey": "k", parentMarker: ""}
	for foldCase, want := range map[bool][]string{
		false: {"HOME=/h", "PATH=new", "Path=old", "ROO_MCP_SIDECAR_PARENT=1", "apiKey=k", "https_proxy=p"},
		true:  {"HOME=/h", "HTTPS_PROXY=p", "NoDefaultCurrentDirectoryInExePath=1", "PATH=new", "ROO_MCP_SIDECAR_PARENT=1", "apiKey=k"},
	} {
		program := Program{Env: childEnvironment(inheritedFrom(parent).Passed, own, foldCase)}
		if got := program.Environ(); !slices.Equal(got, want) {
			t.Errorf("foldCase %v:\n got %q\nwant %q", foldCase, got, want)
		}
	}
}
