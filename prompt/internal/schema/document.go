// Package schema rewrites a tool's JSON Schema: first from any draft into
// 2020-12 with the same meaning, then into what a model provider accepts.
// It never loads a reference, and knows nothing of tools' names or arguments.
package schema

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"roo-mcp-sidecar/prompt/internal/jsontree"
	"roo-mcp-sidecar/prompt/rawjson"
)

type value = jsontree.Value

const (
	maxSourceBytes = 4 << 20
	// maxWork bounds the bytes that rewriting may produce, since references
	// let a small schema stand for an enormous one.
	maxWork = 4 << 20
	// subschemaWork is what a subschema costs beyond its text.
	subschemaWork = 64
	// stepWork is what one step of a search through the schema costs.
	stepWork = 16
	// maxPatternBytes bounds the patterns of one schema, which can be slow to parse.
	maxPatternBytes = 64 << 10

	defsPrefix = "#/$defs/"
)

var errTooComplex = errors.New("too large once its references and unions are expanded")

// Document is a schema in 2020-12 form. It has no identifiers or anchors, and
// each reference names one of its definitions. Its methods change it in place,
// so one Document serves one purpose.
type Document struct {
	root *value
	defs *value
	// rootDef names the definition that is a copy of the root, if any.
	rootDef string
	// guessed is set once a constraint was dropped or read charitably.
	guessed      bool
	work         int
	patternBytes int
}

// Read converts a schema of draft 4 or later, or of OpenAPI 3.0. Its errors,
// like those of Document's methods, complete the words "the schema is".
func Read(source []byte) (*Document, error) {
	if len(source) > maxSourceBytes {
		return nil, fmt.Errorf("larger than %d MiB", maxSourceBytes>>20)
	}
	root := jsontree.NewObject()
	source = bytes.TrimSpace(source)
	if len(source) > 0 && string(source) != "null" {
		var err error
		if root, err = jsontree.Parse(rawjson.WellFormed(source)); err != nil {
			return nil, err
		}
	}
	if !isSchema(root) {
		return nil, fmt.Errorf("a JSON %s, not a schema", root.Kind())
	}
	d := convert(root)
	if d.exhausted() {
		return nil, errTooComplex
	}
	d.root = asObject(d.root)
	d.cutLoops()
	return d, nil
}

func (d *Document) exhausted() bool { return d.work > maxWork }

// target returns the name of the definition that s refers to, or "".
func target(s *value) string { return strings.TrimPrefix(s.Get("$ref").Text(), defsPrefix) }

// walk visits the root and every definition, with their subschemas.
func (d *Document) walk(visit func(s *value)) {
	walk(d.root, visit)
	for _, def := range d.defs.Members() {
		walk(def, visit)
	}
}

// cutLoops removes references that lead back to themselves without descending
// into the value. No validator can decide them.
func (d *Document) cutLoops() {
	open, done := map[string]bool{}, map[string]bool{}
	var visit func(s *value)
	enter := func(name string) {
		if !done[name] {
			open[name] = true
			visit(d.defs.Get(name))
			open[name], done[name] = false, true
		}
	}
	visit = func(s *value) {
		if name := target(s); open[name] {
			s.Delete("$ref")
			d.guessed = true
		} else if name != "" {
			enter(name)
		}
		for keyword, sub := range subschemas(s) {
			if keywords[keyword].inPlace {
				visit(sub)
			}
		}
	}
	for name := range d.defs.Members() {
		enter(name)
	}
}

// usedDefs returns the definitions that the root reaches, in order of first use.
func (d *Document) usedDefs() *value {
	used := jsontree.NewObject()
	for queue := []*value{d.root}; len(queue) > 0; queue = queue[1:] {
		walk(queue[0], func(s *value) {
			if name := target(s); d.defs.Has(name) && !used.Has(name) {
				used.Set(name, d.defs.Get(name))
				queue = append(queue, d.defs.Get(name))
			}
		})
	}
	return used
}

// finish joins the root and its definitions into one schema.
func (d *Document) finish() ([]byte, error) {
	if d.exhausted() {
		return nil, errTooComplex
	}
	if used := d.usedDefs(); used.Len() > 0 {
		d.root.Set("$defs", used)
	}
	encoded := d.root.JSON()
	if err := jsontree.Check(encoded); err != nil { // rewriting may have made it too deep
		return nil, err
	}
	return encoded, nil
}
