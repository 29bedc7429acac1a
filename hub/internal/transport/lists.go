package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	fastjson "github.com/segmentio/encoding/json"
)

const (
	// extrasPatience is how long the other lists may hold up the tools.
	extrasPatience = 5 * time.Second
	maxBarrenPages = 50 // in a row, with nothing new on them
)

// A ListKind names one of a server's lists.
type ListKind int

// The lists, and how many there are.
const (
	Tools ListKind = iota
	Resources
	Templates
	Prompts
	ListKinds = 4
)

// A List is one of a server's lists. Each item is valid JSON, as it was sent.
type List struct {
	Items    []json.RawMessage
	Warnings []string
	TTL      time.Duration // how long it stays fresh; 0 if the server does not say
}

// List fetches one list. It is empty if the server does not offer it.
func (s *Session) List(ctx context.Context, kind ListKind) (List, error) {
	l := [ListKinds]*listing{
		newToolListing(),
		{method: "resources/list", field: "resources", key: "uri"},
		{method: "resources/templates/list", field: "resourceTemplates", key: "uriTemplate"},
		{method: "prompts/list", field: "prompts", key: "name"},
	}[kind]
	offered := [ListKinds]bool{s.offers.Tools != nil, s.offers.Resources != nil, s.offers.Resources != nil, s.offers.Prompts != nil}
	var err error
	switch {
	case kind == Tools && offered[Tools]:
		err = s.listTools(ctx, l)
	case offered[kind], kind == Tools && offered == [ListKinds]bool{} && !s.modern():
		if err = s.fetch(ctx, l); hasCode(err, jsonrpc.CodeMethodNotFound) {
			err = nil
		}
	}
	if err != nil {
		return List{}, err
	}
	return List{l.items, l.warnings, l.ttl}, nil
}

// Lists is all that a server offers. Each item is valid JSON, as it was sent.
type Lists struct {
	Tools, Resources, Templates, Prompts []json.RawMessage
	Warnings                             []string
}

// Lists asks the server for every list that it advertises. Only a failure to
// list the tools is an error; other trouble becomes a warning.
func (s *Session) Lists(ctx context.Context) (Lists, error) {
	tools := newToolListing()
	resources := &listing{method: "resources/list", field: "resources", key: "uri"}
	templates := &listing{method: "resources/templates/list", field: "resourceTemplates", key: "uriTemplate"}
	prompts := &listing{method: "prompts/list", field: "prompts", key: "name"}

	extrasCtx, stopExtras := context.WithCancel(ctx)
	defer stopExtras()
	var extras sync.WaitGroup
	if s.offers.Resources != nil {
		extras.Go(func() { s.listExtra(extrasCtx, resources) })
		extras.Go(func() { s.listExtra(extrasCtx, templates) })
	}
	if s.offers.Prompts != nil {
		extras.Go(func() { s.listExtra(extrasCtx, prompts) })
	}
	if s.offers.Tools != nil {
		if err := s.listTools(ctx, tools); err != nil {
			return Lists{}, fmt.Errorf("listing tools: %w", err)
		}
	} else if s.offers.Resources == nil && s.offers.Prompts == nil && !s.modern() {
		extras.Go(func() { s.listExtra(extrasCtx, tools) }) // one that offers nothing has most likely forgotten to say
	}
	defer time.AfterFunc(extrasPatience, stopExtras).Stop()
	extras.Wait()
	return Lists{
		Tools: tools.items, Resources: resources.items, Templates: templates.items, Prompts: prompts.items,
		Warnings: slices.Concat(tools.warnings, resources.warnings, templates.warnings, prompts.warnings),
	}, nil
}

// A listing gathers the pages of one list.
type listing struct {
	method, field, key string // key is the member that identifies an item

	items    []json.RawMessage
	names    []string // of the items
	seen     map[string]bool
	size     int
	ttl      time.Duration
	full     bool
	warnings []string
}

func newToolListing() *listing { return &listing{method: methodListTools, field: "tools", key: "name"} }

func (l *listing) warn(format string, args ...any) {
	const maxWarnings = 20
	text := l.method + ": " + fmt.Sprintf(format, args...)
	if len(l.warnings) < maxWarnings && !slices.Contains(l.warnings, text) {
		l.warnings = append(l.warnings, text)
	}
}

func (s *Session) listExtra(ctx context.Context, l *listing) {
	switch err := s.fetch(ctx, l); {
	case err == nil, hasCode(err, jsonrpc.CodeMethodNotFound): // one capability covers resources and templates
	case ctx.Err() != nil:
		l.warn("the server did not answer in time")
	default:
		l.warn("%v", err)
	}
}

func (s *Session) fetch(ctx context.Context, l *listing) error {
	l.seen = map[string]bool{}
	followed := map[string]bool{}
	var cursor *string
	for barren := 0; barren < maxBarrenPages; barren++ {
		r := s.request(ctx, l.method, params{Cursor: cursor})
		if r.err != nil {
			if cursor != nil && *cursor == "" && refused(r.err) {
				return nil // this server did mean "no more" by it
			}
			return r.err
		}
		before := len(l.items)
		var err error
		if cursor, err = l.addPage(r.result); err != nil {
			return err
		}
		// Since 2026-07-28 an empty cursor is a cursor like any other.
		if cursor == nil || *cursor == "" && !s.modern() || l.full {
			return nil
		}
		if followed[*cursor] {
			if !followed[""] {
				l.warn("the server repeats a page, so the list may be incomplete")
			}
			return nil
		}
		followed[*cursor] = true
		l.size += len(*cursor)
		if len(l.items) > before {
			barren = -1
		}
	}
	l.warn("stopped after %d pages with nothing new", maxBarrenPages)
	return nil
}

func (l *listing) addPage(page json.RawMessage) (cursor *string, err error) {
	l.size += len(page)
	s := &scanner{data: page}
	for key := range s.members() {
		switch {
		case string(key) == "nextCursor":
			if json.Unmarshal(s.value(), &cursor) != nil {
				cursor = nil
			}
		case string(key) == "ttlMs":
			ms, _ := number(s.value())
			l.ttl = time.Duration(min(max(ms, 0), 1<<40)) * time.Millisecond
		case string(key) == l.field && s.peek() != 'n':
			for range s.elements() {
				l.add(s.value())
			}
		default:
			s.value()
		}
	}
	if s.broken {
		return nil, errMalformed
	}
	if l.size > maxMessage && cursor != nil {
		l.full = true
		l.warn("the list is over the limit of %d MiB; the rest is left out", maxMessage>>20)
	}
	return cursor, nil
}

func (l *listing) add(item json.RawMessage) {
	if l.full {
		return
	}
	var name string
	s := &scanner{data: item}
	for key := range s.members() {
		if value := s.value(); string(key) == l.key {
			_ = json.Unmarshal(value, &name) // anything but a string leaves it empty
		}
	}
	switch {
	case name == "":
		l.warn("an item without a %s is left out", l.key)
	case l.seen[name]:
	case s.deepest > maxNesting:
		l.warn("%.200q is left out: it is nested more than %d levels deep", name, maxNesting)
	case !fastjson.Valid(item):
		l.warn("%.200q is left out: it is not valid JSON", name)
	case len(l.items) == maxItems:
		l.full = true
		l.warn("the list is over the limit of 10,000 items; the rest is left out")
	default:
		l.seen[name] = true
		l.items, l.names = append(l.items, item), append(l.names, name)
	}
}

type listingKey struct{}

// listTools fetches the tools. Where arguments are mirrored in HTTP headers,
// it shows the SDK the tools that ask for that, and drops those it finds invalid.
func (s *Session) listTools(ctx context.Context, l *listing) error {
	if err := s.fetch(ctx, l); err != nil || !s.modern() || s.remote == nil {
		return err
	}
	accepted, err := s.sdk.ListTools(context.WithValue(ctx, listingKey{}, l), nil)
	if err != nil {
		return err
	}
	valid := map[string]bool{}
	for _, tool := range accepted.Tools {
		valid[tool.Name] = true
	}
	var kept []json.RawMessage
	for i, item := range l.items {
		if wantsHeaders(item) && !valid[l.names[i]] {
			l.warn("%.200q is left out: its x-mcp-header annotations are invalid", l.names[i])
		} else {
			kept = append(kept, item)
		}
	}
	l.items = kept
	return nil
}

// headerTools answers the SDK's tools/list: from listTools, or when a server
// has refused a call's headers and the SDK wants to see the tool again.
func (s *Session) headerTools(ctx context.Context) (mcp.Result, error) {
	l, ok := ctx.Value(listingKey{}).(*listing)
	if !ok {
		l = newToolListing()
		if err := s.fetch(ctx, l); err != nil {
			return nil, err
		}
	}
	result := &mcp.ListToolsResult{}
	for i, item := range l.items {
		var tool struct{ InputSchema json.RawMessage }
		if wantsHeaders(item) && json.Unmarshal(item, &tool) == nil {
			result.Tools = append(result.Tools, &mcp.Tool{Name: l.names[i], InputSchema: tool.InputSchema})
		}
	}
	return result, nil
}

func wantsHeaders(tool json.RawMessage) bool { return bytes.Contains(tool, []byte(`"x-mcp-header"`)) }
