package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/encoding/unicode"

	"roo-mcp-sidecar/hub/internal/textfile"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t testing.TB, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %#v\nwant %#v", got, want)
	}
}

func contains(t testing.TB, value any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := fmt.Sprint(value); !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func write(t testing.TB, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func parseText(text string) File {
	file, _ := parse("mcp.json", []byte(text))
	return file
}

func serverOf(t testing.TB, entry string) Server {
	t.Helper()
	file := parseText(`{"mcpServers": {"s": ` + entry + `}}`)
	if file.Problem != nil {
		t.Fatal(file.Problem)
	}
	return file.Servers[0]
}

func utf16(order unicode.Endianness, bom unicode.BOMPolicy, text string) string {
	encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
	return encoded
}

var encodings = map[string]func(string) string{
	"plain":    func(s string) string { return s },
	"BOM":      func(s string) string { return "\ufeff" + s },
	"CRLF":     func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
	"UTF-16LE": func(s string) string { return utf16(unicode.LittleEndian, unicode.UseBOM, s) },
	"UTF-16BE": func(s string) string { return utf16(unicode.BigEndian, unicode.UseBOM, s) },
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := Entry{
		Type:           Stdio,
		Command:        "café😀",
		Args:           []string{"--port", "9007199254740993", "1.10"},
		Env:            map[string]string{"DEBUG": "true"},
		Timeout:        30,
		StartTimeout:   120,
		MaxOutputChars: 50_000,
		Disabled:       true,
		AlwaysAllow:    []string{"*"},
	}
	for _, text := range []string{
		`{"mcpServers":{"s":{"command":"café😀","args":["--port","9007199254740993","1.10"],"env":{"DEBUG":"true"},"timeout":30,"disabled":true,"alwaysAllow":["*"]}}}`,
		`// mine [[[
		{"servers": {"s": { /* " */ "type": "STDIO", "command": "café😀 ", "args": ["--port", 9007199254740993, 1.10,],
			"env": {"DEBUG": true, "UNSET": null}, "timeout": "30", "disabled": "True", "alwaysAllow": true, "cwd": null, "description": "x",
		},},} // no line end`,
	} {
		for name, encode := range encodings {
			file := parseText(encode(text))
			if file.Problem != nil {
				t.Fatalf("%s: %v", name, file.Problem)
			}
			s := file.Servers[0]
			equal(t, []any{s.Entry, s.Invalid, len(s.Warnings)}, []any{want, "", 0})
		}
	}
}

func TestFilesWithoutServers(t *testing.T) {
	for _, text := range []string{"", " \r\n", "\ufeff", "\xff\xfe", "// later", "{}", `{"mcpServers":null,"$schema":"x"}`} {
		equal(t, parseText(text), File{Path: "mcp.json", Exists: true})
	}
	folder := t.TempDir()
	for _, path := range []string{filepath.Join(folder, "a", "b"), filepath.Join(write(t, folder+"/.roo", ""), "mcp.json")} {
		equal(t, Load(path), File{Path: path})
	}
}

func TestProblemsNameThePlaceAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"{\n \"é\": 1 \"b\": 2}":       "line 2, column 9: invalid JSON: invalid character",
		"{\n\"a\": \"C:\\Users\\me\"}": `line 2, column 6: invalid JSON: this string lacks its closing quote, or has a single backslash`,
		`{"key": sk-12345}`:            "column 9: invalid JSON: names and text need double quotes",
		`{“a”: 1}`:                     "straight double quotes",
		"{\"a\": {\n":                  "line 2, column 1: invalid JSON: it ends too early",
		"```json\n{}\n```":             "Markdown",
		"/* open":                      "ends too early",
		"{\"a\": \"caf\xe9\"}":         "column 11: the text is not UTF-8",
		"[]":                           "must be an object",
		`{"mcpServers": []}`:           "column 16: \"mcpServers\" must be an object",

		utf16(unicode.LittleEndian, unicode.IgnoreBOM, "{}"): "save it as UTF-8",
	} {
		file := parseText(text)
		contains(t, file.Problem, want)
		if strings.Contains(fmt.Sprint(file.Problem), "sk-12345") {
			t.Errorf("%v quotes a value", file.Problem)
		}
	}
}

func TestLimits(t *testing.T) {
	nested := func(n int) string { return `{"a":` + strings.Repeat("[", n-1) + strings.Repeat("]", n-1) + "}" }
	equal(t, parseText(nested(256)).Problem, (*Problem)(nil))
	contains(t, parseText(nested(257)).Problem, "256")
	contains(t, parseText(`/*/"*/`+strings.Repeat("[", 100_000)).Problem, "256")

	var many strings.Builder
	for i := range MaxServers + 1 {
		fmt.Fprintf(&many, `"%d":{},`, i)
	}
	contains(t, parseText(`{"mcpServers":{`+many.String()+`}}`).Problem, "1,000 servers")
	equal(t, len(serverOf(t, "{"+many.String()+"}").Warnings), maxWarnings)

	folder := t.TempDir()
	contains(t, Load(write(t, folder+"/big", strings.Repeat(" ", textfile.MaxBytes+1))).Problem, "5 MB")
	contains(t, Load(folder).Problem, "not a regular file")
}

func TestInvalidEntriesNameTheField(t *testing.T) {
	for entry, want := range map[string]string{
		`{}`:                                              `needs a "command"`,
		`"npx x"`:                                         "must be an object",
		`{"command":"x","url":"http://a"}`:                `both "command" and "url"`,
		`{"command":"x","type":"sse"}`:                    `needs a "url"`,
		`{"url":"http://a","type":"stdio"}`:               `needs a "command"`,
		`{"url":"http://a","type":"pigeon"}`:              `"pigeon"`,
		`{"url":"a.example/mcp"}`:                         "https://",
		`{"url":"http://a","args":["x"]}`:                 `"args" only goes with "command"`,
		`{"url":"http://a","headers":{"A: b":""}}`:        `"headers"`,
		`{"url":"http://a","oauth":true}`:                 `"oauth" must be an object`,
		`{"url":"http://a","oauth":{"callbackPort":1.5}}`: `"oauth.callbackPort" must be a whole number`,
		`{"command":"x","headers":{"A":"b"}}`:             `"headers" only goes with "url"`,
		`{"command":["x"]}`:                               `"command" must be text`,
		`{"command":"x","args":"-y z"}`:                   `"args" must be a list`,
		`{"command":"x","args":["a",null]}`:               `"args[1]" must be text`,
		`{"command":"x","args":["\u0000"]}`:               "NUL",
		`{"command":"x","env":["A=b"]}`:                   `"env" must be an object`,
		`{"command":"x","env":{"A=b":""}}`:                `A name in "env"`,
		`{"command":"x","envFile":"${secret:A}"}`:         `"envFile" cannot use`,
		`{"command":"x","disabled":"yes"}`:                "true or false",
		`{"command":"x","timeout":60000}`:                 "seconds from 1 to 3600",
		`{"command":"x","timeout":0}`:                     "seconds from 1 to 3600",
		`{"command":"x","timeout":"NaN"}`:                 "seconds from 1 to 3600",
	} {
		s := serverOf(t, entry)
		contains(t, s.Invalid, want)
		equal(t, []any{entry, s.MissingType, json.Valid([]byte(s.Entry.Display()))}, []any{entry, false, true})
	}
	untyped := serverOf(t, `{"url":"http://a"}`)
	contains(t, untyped.Invalid, "streamable-http", "sse")
	equal(t, untyped.MissingType, true)
}

func TestTypeSpellings(t *testing.T) {
	for written, want := range map[string]string{"http": StreamableHTTP, "streamableHttp": StreamableHTTP, "Streamable_HTTP": StreamableHTTP, "SSE": SSE} {
		s := serverOf(t, `{"url":"${env:URL}","args":[],"type":"`+written+`"}`)
		equal(t, []string{s.Entry.Type, s.Invalid}, []string{want, ""})
	}
}

func TestWarnings(t *testing.T) {
	for field, want := range map[string]string{
		`"alwaysAlow":[]`:         `did you mean "alwaysAllow"`,
		`"disabled_tools":[]`:     `did you mean "disabledTools"`,
		`"autoApprove":[]`:        `did you mean "alwaysAllow"`,
		`"enabled":false`:         `"disabled": true`,
		`"colour":1`:              `"colour" is ignored}`,
		`"command":"y"`:           `duplicate field "command"`,
		`"cwd":"C:\new"`:          "Windows path",
		`"env":{"A":"${TOKEN}"}`:  "${env:TOKEN}",
		`"env":{"A":"$TOKEN"}`:    "${env:TOKEN}",
		`"env":{"A":"%TOKEN%"}`:   "${env:TOKEN}",
		`"args":["${input:key}"]`: "${secret:NAME}",
	} {
		s := serverOf(t, "{\"command\":\"x\",\n"+field+"}")
		contains(t, s.Warnings, "mcp.json 2 ", want)
		equal(t, s.Invalid, "")
	}
	contains(t, parseText(`{"mcpservers":{}}`).Warnings, `did you mean "mcpServers"`)
	contains(t, parseText(`{"git":{"command":"x"}}`).Warnings, `"git" looks like a server`)
}

func TestTheLastDuplicateCounts(t *testing.T) {
	file := parseText(
		"{\"mcpServers\":{\"z\":{\"command\":\"1\"},\n\"a\":5},\n\"servers\":{\"z\":{\"command\":\"2\"}}}")
	z, a := file.Servers[0], file.Servers[1]
	equal(t, []any{len(file.Servers), z.Line, z.Entry.Command, z.Invalid, a.Name, a.Line}, []any{2, 3, "2", "", "a", 2})
	contains(t, file.Warnings, `duplicate server name "z"`, "line 1")
}

func TestSchemaAgreesWithTheReader(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	must(t, err)
	compiler := jsonschema.NewCompiler()
	must(t, compiler.AddResource("config.json", document))
	schema, err := compiler.Compile("config.json")
	must(t, err)
	for _, entry := range []string{
		`{"command":"x","args":[1],"env":{"A":true},"alwaysAllow":true,"description":"x"}`,
		`{"type":"http","url":"http://a","oauth":{"scopes":["a"]},"alwaysAllow":["a"]}`,
		`{"command":"x","timeout":3601}`, `{"command":"x","type":"pigeon"}`, `{"command":"x","args":"a"}`,
	} {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(`{"mcpServers":{"s":` + entry + `}}`))
		must(t, err)
		equal(t, []any{entry, schema.Validate(value) == nil}, []any{entry, serverOf(t, entry).Invalid == ""})
	}
}

func TestEveryFieldIsDescribed(t *testing.T) {
	var schema struct {
		Defs map[string]struct {
			Properties map[string]struct {
				Description string
				Default     any
			}
		} `json:"$defs"`
	}
	must(t, json.Unmarshal(Schema(), &schema))
	manual, err := os.ReadFile("../../../docs/configuration.md")
	must(t, err)
	for _, kind := range []reflect.Type{reflect.TypeFor[Entry](), reflect.TypeFor[OAuth]()} {
		fields := schema.Defs[kind.Name()].Properties
		equal(t, len(fields), kind.NumField())
		for name, field := range fields {
			if field.Description == "" || !bytes.Contains(manual, []byte("`"+name+"`")) {
				t.Errorf("%s is missing from the manual, or has no description", name)
			}
		}
	}
	fields, e := schema.Defs["Entry"].Properties, serverOf(t, `{"command":"x"}`).Entry
	equal(t, []any{fields["timeout"].Default, fields["startTimeout"].Default, fields["maxOutputChars"].Default},
		[]any{e.Timeout, e.StartTimeout, float64(e.MaxOutputChars)})
}

func BenchmarkLoadAtTheLimit(b *testing.B) {
	for name, text := range map[string]string{
		"args":    `"args":[` + strings.Repeat(`"ab",`, 1_000_000) + `]`,
		"repeats": strings.Repeat(`"ab":1,`, 700_000),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				serverOf(b, `{"command":"x",`+text+`}`)
			}
		})
	}
}

func TestAVariableThatDockerWouldNotGetIsReported(t *testing.T) {
	s := serverOf(t, `{"command":"docker","args":["run","-e","GIVEN","-e","SET=1","-e","LOST"],"env":{"GIVEN":"1"}}`)
	equal(t, len(s.Warnings), 1)
	contains(t, s.Warnings, "${env:LOST}")
}
