package audit

import (
	"testing"
	"time"

	"roo-mcp-sidecar/hub/api"
)

func BenchmarkFilterAFullLog(b *testing.B) {
	log := Open(b.TempDir())
	defer log.Close()
	record := api.Activity{
		Time:      time.Now(),
		Workspace: "/home/me/project",
		Session:   "abcdefgh",
		Server:    "files",
		Tool:      "read_file",
	}
	for n := range keptFiles * fileBytes / 200 {
		record.Agent = []string{"codex", "claude-code"}[n%2]
		if err := log.Write(record); err != nil {
			b.Fatal(err)
		}
	}
	for b.Loop() {
		if records, _, err := log.Read(Cursor{}, api.ActivityFilter{Agent: "codex"}); len(records) < 20_000 {
			b.Fatal(len(records), err)
		}
	}
}
