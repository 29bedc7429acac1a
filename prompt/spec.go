package prompt

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"roo-mcp-sidecar/prompt/internal/arguments"
	"roo-mcp-sidecar/prompt/internal/jsontree"
	"roo-mcp-sidecar/prompt/internal/schema"
)

// Spec is one tool's description and input schema. It is safe for concurrent
// use. It does each piece of work when first asked and keeps the bytes, not the
// parsed schema, since most tools are offered in one format and never called.
type Spec struct {
	description string
	source      json.RawMessage
	// checked is the schema that arguments are checked against. It is the source, except for use_mcp_tool.
	checked json.RawMessage

	dialects    [schema.Dialects]offered
	checkerOnce sync.Once
	checker     *arguments.Checker
}

// offered is the schema in one dialect, or why there is none.
type offered struct {
	once sync.Once
	schema.Offered
	err error
}

// NewSpec keeps inputSchema, which the caller must not change afterwards.
// A tool without a schema takes any object.
func NewSpec(description string, inputSchema json.RawMessage) *Spec {
	return &Spec{description: description, source: inputSchema, checked: inputSchema}
}

// Description returns what the tool says of itself.
func (s *Spec) Description() string { return s.description }

func (s *Spec) offer(dialect schema.Dialect) *offered {
	o := &s.dialects[dialect]
	o.once.Do(func() {
		d, err := schema.Read(s.source)
		if err == nil {
			o.Offered, err = d.Offer(dialect)
		}
		if err != nil {
			o.err = fmt.Errorf("its input schema is %w", err)
		}
	})
	return o
}

// Schema returns the input schema as JSON Schema 2020-12 with a plain object at
// its root, or why the tool cannot be used. The caller must not change it.
func (s *Spec) Schema() (json.RawMessage, error) {
	o := s.offer(schema.Plain)
	return o.Schema, o.err
}

// PortableSchema is [Spec.Schema] without what most providers refuse, which moves into descriptions.
func (s *Spec) PortableSchema() (json.RawMessage, error) {
	o := s.offer(schema.Portable)
	return o.Schema, o.err
}

// Definition returns the tool in a provider's shape, or why it is left out.
func (s *Spec) Definition(name string, f Format) (json.RawMessage, error) {
	f, err := ParseFormat(string(f))
	if err != nil {
		return nil, err
	}
	p := providers[f]
	o := s.offer(p.dialect)
	if o.err != nil {
		return nil, o.err
	}
	description := s.description
	if o.Note != "" {
		description = strings.TrimSpace(description + "\n\n" + o.Note)
	}
	if description == "" && p.needsDescription {
		description = name
	}
	return fmt.Appendf(nil, p.envelope, jsontree.NewString(name), jsontree.NewString(description), o.Schema), nil
}

// CheckArguments repairs mistakes in what a model wrote, then validates it against
// the server's own schema. Valid arguments come back byte for byte. The error
// tells the model where the mistake is and what was expected.
func (s *Spec) CheckArguments(args json.RawMessage) (json.RawMessage, error) {
	s.checkerOnce.Do(func() {
		// A schema that cannot be read leaves a nil checker, which blocks no call.
		if d, err := schema.Read(s.checked); err == nil {
			s.checker = arguments.NewChecker(d.Rules())
		}
	})
	return s.checker.Check(args)
}

// ArgumentsObject returns args as a JSON object. It also takes the JSON text of
// one, and reads nothing, null and "" as {}. The error is for the model.
func ArgumentsObject(args json.RawMessage) (json.RawMessage, error) {
	return arguments.Object(args)
}
