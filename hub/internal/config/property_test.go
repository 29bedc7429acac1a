package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/hub/internal/textfile"
)

// messyFile puts random space and numbered comments between all tokens.
func messyFile(r *rand.Rand) string {
	comments := 0
	gap := func() (text string) {
		for range r.IntN(3) {
			comments++
			text += []string{" ", "\n", "\n\t\t", "\n\n  ", fmt.Sprintf("/* <%d>\n } */", comments), fmt.Sprintf(" // <%d> \"\n", comments)}[r.IntN(6)]
		}
		return text
	}
	list := func(open, end string, items ...string) string {
		for i := range items {
			items[i] = gap() + items[i] + gap()
		}
		if len(items) > 0 && r.IntN(2) == 0 {
			items = append(items, "")
		}
		return open + strings.Join(items, ",") + gap() + end
	}
	member := func(name, value string) string { return `"` + name + `"` + gap() + ":" + gap() + value }
	var servers []string
	for _, name := range []string{"a", "b", "c"}[:r.IntN(4)] {
		tools := list("[", "]", []string{`"a"`, `"b"`, `"a"`, `"c"`}[:r.IntN(5)]...)
		fields := []string{member("command", `"x"`), member("alwaysAllow", tools), member("disabled", "false")}
		servers = append(servers, member(name, list("{", "}", fields[:r.IntN(4)]...)))
	}
	return gap() + list("{", "}", member("other", "1.0"), member("mcpServers", list("{", "}", servers...))) + gap()
}

type namedEntry struct {
	name  string
	entry Entry
}

func entriesOf(file File) (entries []namedEntry) {
	for _, s := range file.Servers {
		entries = append(entries, namedEntry{s.Name, s.Entry})
	}
	return entries
}

// editBoth makes the same random edit to a document and to a list of its entries.
func editBoth(t *testing.T, r *rand.Rand, doc *Document, model []namedEntry) (_ []namedEntry, removed bool) {
	words := []string{"a", "b", "c", "q\"\\\n/*é"}
	name, item, on := words[r.IntN(4)], words[r.IntN(4)], r.IntN(2) == 0
	i := slices.IndexFunc(model, func(e namedEntry) bool { return e.name == name })
	switch operation := r.IntN(6); {
	case i < 0:
		const entry = `{"command":"new","args":["//"]}`
		must(t, doc.Add(name, json.RawMessage(entry)))
		return append(model, namedEntry{name, serverOf(t, entry).Entry}), false
	case operation == 0:
		must(t, doc.Remove(name))
		return slices.Delete(model, i, i+1), true
	case operation == 1:
		if doc.Set(name, "disabled", on) == nil {
			model[i].entry.Disabled = on
		}
	case doc.SetListed(name, "alwaysAllow", item, on) == nil:
		if list := &model[i].entry.AlwaysAllow; !on {
			*list = slices.DeleteFunc(*list, func(other string) bool { return other == item })
		} else if !slices.Contains(*list, item) {
			*list = append(*list, item)
		}
	}
	return model, false
}

func sameEntries(t *testing.T, doc *Document, model []namedEntry) {
	t.Helper()
	file := doc.File()
	same := func(a, b namedEntry) bool {
		return a.name == b.name && bytes.Equal(jsonc.Compact(a.entry), jsonc.Compact(b.entry))
	}
	if file.Problem != nil || !slices.EqualFunc(entriesOf(file), model, same) {
		t.Fatalf("%q\nbecame %q\nproblem: %v\nwant %+v", doc.original, doc.Bytes(), file.Problem, model)
	}
}

func TestRandomEditsOfMessyFiles(t *testing.T) {
	comment := regexp.MustCompile(`<\d+>`)
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		text, crlf := messyFile(r), seed%2 == 0
		if crlf {
			text = encodings["CRLF"]("\n" + text)
		}
		file, doc := parse("", []byte(text))
		model := entriesOf(file)
		for range 8 {
			before := comment.FindAllString(string(doc.Bytes()), -1)
			var removed bool
			model, removed = editBoth(t, r, doc, model)
			sameEntries(t, doc, model)
			after := string(doc.Bytes())
			if !removed && !slices.Equal(comment.FindAllString(after, -1), before) {
				t.Fatalf("seed %d lost a comment: %q", seed, after)
			}
			if crlf &&
				(strings.Count(after, "\n") != strings.Count(after, "\r\n") || strings.Count(after, "\r") != strings.Count(after, "\n")) {
				t.Fatalf("seed %d mixed line ends: %q", seed, after)
			}
		}
	}
}

func FuzzEdit(f *testing.F) {
	for seed := range uint64(5) {
		f.Add([]byte(messyFile(rand.New(rand.NewPCG(seed, 1)))), seed)
	}
	for _, text := range []string{"", "// c", `{"servers":{"a":1,"a":{"alwaysAllow":true}},"mcpServers":null}`, "\xff\xfe{\x00}\x00"} {
		f.Add([]byte(text), uint64(1))
	}
	f.Fuzz(func(t *testing.T, raw []byte, seed uint64) {
		file, doc := parse("", raw)
		if doc == nil {
			return
		}
		if text, _ := textfile.Decode(raw); !bytes.HasPrefix(doc.Bytes(), text) {
			t.Fatalf("%q became %q without an edit", text, doc.Bytes())
		}
		r, model := rand.New(rand.NewPCG(seed, 0)), entriesOf(file)
		for range 4 {
			model, _ = editBoth(t, r, doc, model)
			sameEntries(t, doc, model)
		}
	})
}
