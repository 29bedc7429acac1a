package prompt

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"roo-mcp-sidecar/prompt/internal/arguments"
	"roo-mcp-sidecar/prompt/internal/schema"
)

// Spec is one tool's description and input schema. It is safe for concurrent
// use. It does each piece of work when first asked and keeps the bytes, not the
// parsed schema, since most tools are offered in one format and never called.
type Spec struct {
	description string
	source      json.RawMessage

	normalized, portable memo[[]byte]
	offered              [schema.Dialects]memo[schema.Offered]
	checker              memo[*arguments.Checker]
}

// NewSpec keeps inputSchema, which the caller must not change afterwards.
// A tool without a schema takes any object.
func NewSpec(description string, inputSchema json.RawMessage) *Spec {
	return &Spec{description: description, source: inputSchema}
}

// Schema returns the input schema as JSON Schema 2020-12 with a plain object at
// its root, or why the tool cannot be used. The caller must not change it.
func (s *Spec) Schema() (json.RawMessage, error) {
	return s.normalized.get(s.source, (*schema.Document).Normalized)
}

// Definition returns the tool in a provider's shape, or why it is left out.
func (s *Spec) Definition(name string, f Format) (json.RawMessage, error) {
	f, err := ParseFormat(string(f))
	if err != nil {
		return nil, err
	}
	p := providers[f]
	offered, err := s.offered[p.dialect].get(
		s.source,
		func(d *schema.Document) (schema.Offered, error) { return d.Offer(p.dialect) },
	)
	if err != nil {
		return nil, err
	}
	description := s.description
	if offered.Note != "" {
		description = strings.TrimSpace(description + "\n\n" + offered.Note)
	}
	return p.definition(name, description, offered.Schema), nil
}

// CheckArguments repairs mistakes in what a model wrote, then validates it against
// the server's own schema. Valid arguments come back byte for byte. The error
// tells the model where the mistake is and what was expected.
func (s *Spec) CheckArguments(args json.RawMessage) (json.RawMessage, error) {
	// A schema that cannot be read leaves a nil checker, which blocks no call.
	checker, _ := s.checker.get(s.source, func(d *schema.Document) (*arguments.Checker, error) {
		return arguments.NewChecker(d.Rules()), nil
	})
	return checker.Check(args)
}

// ArgumentsObject returns args as a JSON object. It also takes the JSON text of
// one, and reads nothing, null and "" as {}. The error is for the model.
func ArgumentsObject(args json.RawMessage) (json.RawMessage, error) {
	return arguments.Object(args)
}

// memo holds one thing derived from a schema.
type memo[T any] struct {
	once  sync.Once
	value T
	err   error
}

func (m *memo[T]) get(source []byte, derive func(*schema.Document) (T, error)) (T, error) {
	m.once.Do(func() {
		d, err := schema.Read(source)
		if err == nil {
			m.value, err = derive(d)
		}
		if err != nil {
			m.err = fmt.Errorf("its input schema is %w", err)
		}
	})
	return m.value, m.err
}

// PortableSchema is [Spec.Schema] without what most providers refuse, which moves into descriptions.
func (s *Spec) PortableSchema() (json.RawMessage, error) {
	return s.portable.get(s.source, (*schema.Document).Portable)
}
