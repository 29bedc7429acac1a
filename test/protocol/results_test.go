package protocol

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="

func TestEveryKindOfContentReachesTheModel(t *testing.T) {
	_, s := startWith(t, Script{}, allowAll)
	outcome := s.Call("mcp--fake--raw", M{"result": M{
		"content": []any{
			M{"type": "text", "text": "plain words"},
			M{"type": "image", "mimeType": "image/png", "data": pixel},
			M{"type": "audio", "mimeType": "audio/wav", "data": "UklGRiQAAABXQVZF"},
			M{"type": "resource", "resource": M{"uri": "fake://a", "text": "embedded words"}},
			M{"type": "resource_link", "uri": "fake://linked", "name": "linked"},
			M{"type": "hologram"},
			7,
		},
		"structuredContent": M{"answer": 42},
	}})
	equal(t, "outcome", []any{outcome.Status, outcome.Images},
		[]any{"completed", []string{"data:image/png;base64," + pixel}})
	contains(t, outcome.Text, "plain words", "embedded words", "fake://linked", "audio/wav", "hologram", "42")
	lacks(t, outcome.Text, "UklGRiQAAABXQVZF")

	contains(t, s.Expect("completed", "mcp--fake--raw", M{"result": M{"toolResult": "from a draft"}}), "from a draft")

	failed := s.Expect("error", "mcp--fake--raw",
		M{"result": M{"isError": true, "content": []M{{"type": "text", "text": "no such row"}}}}, M{"executionId": "e"})
	contains(t, failed, "no such row")
	equal(t, "statuses", statuses(t, s, "e"), []string{"started", "output", "error"})
}

func TestLongResultIsSavedWholeAndPaged(t *testing.T) {
	w, s := startWith(t, Script{}, M{"maxOutputChars": 2000})
	whole := strings.Repeat("aé漢😀", 3000)
	outcome := s.Call("mcp--fake--raw", M{"result": M{"content": []M{{"type": "text", "text": whole}}}})
	if len([]rune(outcome.Text)) > 3000 || w.Read(outcome.OutputFile) != whole {
		t.Fatalf("got %d characters, and a file of %d bytes",
			len([]rune(outcome.Text)), len(w.Read(outcome.OutputFile)))
	}
	if info, err := os.Stat(outcome.OutputFile); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is not private: %v, %v", info, err)
	}

	var read strings.Builder
	for offset := "0"; ; {
		page := s.Expect("completed", "read_mcp_output", M{"file": outcome.OutputFile, "offset": offset, "limit": 7001})
		text, footer, _ := strings.Cut(page, "\n\n[")
		read.WriteString(text)
		next := regexp.MustCompile(`use offset (\d+)`).FindStringSubmatch(footer)
		if next == nil {
			break
		}
		offset = next[1]
	}
	if read.String() != whole {
		t.Errorf("the pages hold %d bytes of %d", read.Len(), len(whole))
	}
	for _, path := range []string{w.GlobalConfig, "../../settings/mcp_settings.json"} {
		contains(t, s.Expect("invalid", "read_mcp_output", M{"file": path}), "not a saved result")
	}
	equal(t, "questions", asked(s), 1)
}

func TestOversizedResultHarmsNothingElse(t *testing.T) {
	w, s := startWith(t, Script{}, allowAll)
	contains(t, s.Expect("error", "mcp--fake--big", M{"bytes": 129 << 20}), "128 MiB")
	s.Expect("completed", "mcp--fake--echo", nil)
	equal(t, "starts", len(w.Events("fake", "start")), 1)
}

func TestUnusableToolIsLeftOutWithItsReason(t *testing.T) {
	deep := strings.Repeat(`{"items":`, 300) + "{}" + strings.Repeat("}", 300)
	_, s := startWith(t, Script{Tools: tools(
		`{"name":"bare"}`,
		`{"name":"odd","description":7,"annotations":"x","inputSchema":{"type":"object","properties":{"z":{"type":["string","null"]},"a":{"const":9007199254740993}}}}`,
		fmt.Sprintf(`{"name":"deep","inputSchema":{"type":"object","properties":{"p":%s}}}`, deep),
	)})
	definitions := s.Definitions()
	equal(t, "tools", definitions.Names()[:2], []string{"mcp--fake--bare", "mcp--fake--odd"})
	contains(t, string(definitions.Tools),
		`"z":{"anyOf":[{"type":"string"},{"type":"null"}]},"a":{"const":9007199254740993}`)
	contains(t, fmt.Sprint(definitions.Warnings, s.List().Find("fake").ErrorHistory), "deep", "256")
}

func TestSameToolsGiveSameBytes(t *testing.T) {
	w := newWorld(t)
	list := w.Dir + "/tools.json"
	w.Write(list, `{"tools":[{"name":"b"},{"name":"a"}]}`)
	w.Global(M{"fake": w.Fake("fake", Script{ToolsFile: list})})
	first := w.Start().Definitions()
	w.Write(list, `{"tools":[{"name":"a"},{"name":"b"}]}`)
	second := w.Start(M{"stateDir": w.Dir + "/other-state"}).Definitions()
	equal(t, "definitions", second.Tools, first.Tools)
}

func TestHostSavesWhatItShowsInPart(t *testing.T) {
	w, s := startWith(t, Script{})
	var saved struct{ Path string }
	s.Must("outputs/save", M{"dataUrl": "data:image/png;base64,cGl4ZWxz"}, &saved)
	equal(t, "image", []string{w.Read(saved.Path), filepath.Ext(saved.Path)}, []string{"pixels", ".png"})
	s.Must("outputs/save", M{"text": "the whole"}, &saved)
	contains(t, s.Expect("completed", "read_mcp_output", M{"file": saved.Path}), "the whole")
	contains(t, s.Fails("outputs/save", M{"dataUrl": "data:image/../../up;base64,"}), "must be an image")
	contains(t, s.Fails("outputs/save", M{"dataUrl": "data:image/png;base64,*"}), "base64")
}
