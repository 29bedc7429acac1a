package prompt_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"roo-mcp-sidecar/prompt"
)

// corpusMatches returns the files of the corpus that match a pattern.
func corpusMatches(t *testing.T, pattern string) []string {
	t.Helper()
	dir := os.Getenv("CORPUS_DIR")
	if dir == "" && os.Getenv("CI") != "" {
		t.Fatal("CORPUS_DIR must be set in CI")
	}
	if dir == "" {
		t.Skip("skipped: CORPUS_DIR is not set")
	}
	files, err := filepath.Glob(filepath.Join(dir, pattern))
	if err != nil || len(files) == 0 {
		t.Fatalf("no %s in %s: %v", pattern, dir, err)
	}
	return files
}

func unmarshalFile(t *testing.T, path string, into any) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, into); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
}

func decodeExactly(t *testing.T, data []byte) any {
	t.Helper()
	decoded, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		t.Fatalf("%v: %s", err, data)
	}
	return decoded
}

// compileSchema checks a schema against its meta-schema (2020-12 unless it
// names another) and resolves its references, loading nothing.
func compileSchema(doc any) (*jsonschema.Schema, error) {
	c := jsonschema.NewCompiler()
	c.DefaultDraft(jsonschema.Draft2020)
	c.UseLoader(jsonschema.SchemeURLLoader{})
	if err := c.AddResource("test:///schema", doc); err != nil {
		return nil, err
	}
	return c.Compile("test:///schema")
}

func normalize(t *testing.T, source []byte) json.RawMessage {
	t.Helper()
	normalized, err := prompt.NewSpec("", source).Schema()
	if err != nil {
		t.Fatalf("%v: %s", err, source)
	}
	return normalized
}

func TestEveryCorpusToolSuitsEveryProvider(t *testing.T) {
	t.Parallel()
	meta := jsonschema.NewCompiler().MustCompile("https://json-schema.org/draft/2020-12/schema")
	tools := 0
	for _, file := range corpusMatches(t, "tools/*.json") {
		var list struct {
			Tools []struct {
				Name, Description string
				InputSchema       json.RawMessage
			}
		}
		unmarshalFile(t, file, &list)
		for _, tool := range list.Tools {
			tools++
			t.Run(filepath.Base(file)+"/"+tool.Name, func(t *testing.T) {
				normalized := normalize(t, tool.InputSchema)
				if err := meta.Validate(decodeExactly(t, normalized)); err != nil {
					t.Error(err)
				}
				if again := normalize(t, normalized); !bytes.Equal(again, normalized) {
					t.Errorf("normalising again changed\n%s\nto\n%s", normalized, again)
				}
				checkEveryFormat(t, tool.Description, tool.InputSchema)
			})
		}
	}
	t.Logf("%d tools in %d formats", tools, len(providerRules))
}

type suiteGroup struct {
	Description string
	Schema      json.RawMessage
	Tests       []struct {
		Description string
		Data        json.RawMessage
		Valid       bool
	}
}

// asProperty makes a schema the property "value" of a tool. It gets an
// identifier, if it has none, so that its pointers keep their meaning.
func asProperty(t *testing.T, schema json.RawMessage, metaSchema string) []byte {
	t.Helper()
	property := decodeExactly(t, schema)
	id := "$id"
	if strings.Contains(metaSchema, "draft-04") {
		id = "id"
	}
	if object, ok := property.(map[string]any); ok && object[id] == nil {
		object[id] = "https://example.com/value"
	}
	wrapped, err := json.Marshal(map[string]any{
		"$schema":    metaSchema,
		"type":       "object",
		"required":   []string{"value"},
		"properties": map[string]any{"value": property},
	})
	if err != nil {
		t.Fatal(err)
	}
	return wrapped
}

// needsAnotherDocument reports whether a schema refers to a meta-schema or to one of the suite's remotes.
func needsAnotherDocument(t *testing.T, schema json.RawMessage, draft *jsonschema.Draft) bool {
	t.Helper()
	doc := decodeExactly(t, schema)
	compact, _ := json.Marshal(doc)
	if bytes.Contains(compact, []byte(`"$ref":"http://json-schema.org/`)) ||
		bytes.Contains(compact, []byte(`"$ref":"https://json-schema.org/`)) {
		return true
	}
	loads := &noLoader{}
	c := jsonschema.NewCompiler()
	c.DefaultDraft(draft)
	c.UseLoader(loads)
	if err := c.AddResource("test:///schema", doc); err != nil {
		t.Fatal(err)
	}
	_, err := c.Compile("test:///schema")
	return err != nil && loads.asked
}

type noLoader struct{ asked bool }

func (l *noLoader) Load(string) (any, error) {
	l.asked = true
	return nil, os.ErrNotExist
}

func TestOfficialSuiteKeepsItsVerdicts(t *testing.T) {
	t.Parallel()
	for folder, draft := range map[string]*jsonschema.Draft{
		"draft4": jsonschema.Draft4, "draft7": jsonschema.Draft7, "draft2019-09": jsonschema.Draft2019, "draft2020-12": jsonschema.Draft2020,
	} {
		t.Run(folder, func(t *testing.T) {
			var cases, leftOut int
			for _, file := range corpusMatches(t, "json-schema-test-suite/tests/"+folder+"/*.json") {
				var groups []suiteGroup
				unmarshalFile(t, file, &groups)
				for _, group := range groups {
					if needsAnotherDocument(t, group.Schema, draft) {
						leftOut += len(group.Tests)
						continue
					}
					cases += len(group.Tests)
					t.Run(filepath.Base(file)+"/"+group.Description, func(t *testing.T) {
						checkVerdicts(t, asProperty(t, group.Schema, draft.String()), group)
					})
				}
			}
			t.Logf("%d cases; %d more need another document", cases, leftOut)
		})
	}
}

func checkVerdicts(t *testing.T, source []byte, group suiteGroup) {
	normalized := normalize(t, source)
	validator, err := compileSchema(decodeExactly(t, normalized))
	if err != nil {
		t.Fatalf("%v\n%s", err, normalized)
	}
	if again := normalize(t, normalized); !bytes.Equal(again, normalized) {
		t.Errorf("normalising again changed\n%s\nto\n%s", normalized, again)
	}
	checkEveryFormat(t, "", source)
	spec := prompt.NewSpec("", source)
	for _, c := range group.Tests {
		args := []byte(`{"value": ` + string(c.Data) + `}`)
		if err := validator.Validate(decodeExactly(t, args)); (err == nil) != c.Valid {
			t.Errorf("%s: valid should be %v, got %v\n%s\n%s", c.Description, c.Valid, err, source, normalized)
		}
		checked, err := spec.CheckArguments(args)
		if untouched := err == nil && bytes.Equal(checked, args); untouched != c.Valid {
			t.Errorf("%s: valid is %v, but CheckArguments gave %s, %v\n%s",
				c.Description, c.Valid, checked, err, source)
		} else if err == nil && validator.Validate(decodeExactly(t, checked)) != nil {
			t.Errorf("%s: repaired to %s, which is not valid", c.Description, checked)
		}
	}
}
