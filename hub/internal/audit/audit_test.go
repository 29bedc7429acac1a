package audit

import (
	"os"
	"strings"
	"testing"

	"roo-mcp-sidecar/hub/api"
)

func TestTwoWritersRotateAndKeepTheLatest(t *testing.T) {
	folder := t.TempDir()
	writers := []*Log{Open(folder), Open(folder)}
	record := api.Activity{Server: strings.Repeat("s", 8<<10), Tool: "tool"}
	total := (keptFiles + 2) * fileBytes / len(record.Server)
	for i := range total {
		record.ResultBytes = i
		if err := writers[i%2].Write(record); err != nil {
			t.Fatal(err)
		}
	}
	for _, writer := range writers {
		writer.Close()
	}
	if files, _ := os.ReadDir(folder); len(files) != keptFiles {
		t.Errorf("%d files are kept, want %d", len(files), keptFiles)
	}
	records, _, err := Open(folder).Read(Cursor{}, api.ActivityFilter{})
	if err != nil || len(records) < total/2 {
		t.Fatalf("read %d of %d records: %v", len(records), total, err)
	}
	for i, got := range records {
		if want := total - len(records) + i; got.ResultBytes != want {
			t.Fatalf("record %d is number %d, want %d", i, got.ResultBytes, want)
		}
	}
}

func TestRecordsBehindATornOneAreRead(t *testing.T) {
	log := Open(t.TempDir())
	content := `{"version":1,"tool":"torn` + `{"version":1,"tool":"a"}` + `{"version":1,"tool":"b {\"version\":"}` + "\n"
	if err := os.WriteFile(log.path(1), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	if records, _, err := log.Read(
		Cursor{},
		api.ActivityFilter{},
	); err != nil || len(records) != 2 || records[0].Tool != "a" ||
		records[1].Tool != `b {"version":` {
		t.Errorf("read %+v, %v", records, err)
	}
}
