package transport

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	fastjson "github.com/segmentio/encoding/json"

	"roo-mcp-sidecar/prompt/rawjson"
)

const (
	maxEmptyPages   = 50      // in a row, with nothing new on them
	maxMilliseconds = 1 << 40 // of a time that a server names, so that it cannot overflow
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

var allLists = []ListKind{Tools, Resources, Templates, Prompts}

// A listShape says how a list is offered, asked for and laid out.
type listShape struct {
	capability, method, field string
	key                       string // the member that identifies an item
}

var listShapes = [ListKinds]listShape{
	{"tools", methodListTools, "tools", "name"},
	{"resources", "resources/list", "resources", "uri"},
	{"resources", "resources/templates/list", "resourceTemplates", "uriTemplate"},
	{"prompts", "prompts/list", "prompts", "name"},
}

// A List is one of a server's lists. Each item is valid JSON, as it was sent.
type List struct {
	Items    []json.RawMessage
	Warnings []string
	TTL      time.Duration // how long it stays fresh; 0 if the server does not say
}

// List fetches one list. It is empty if the server does not offer it.
func (s *Session) List(ctx context.Context, kind ListKind) (List, error) {
	offered := s.supports(listShapes[kind].capability)
	// An old server that offers nothing has most likely forgotten to say.
	forgotten := kind == Tools && !s.link.modern() && !s.supports("resources") && !s.supports("prompts")
	if !offered && !forgotten {
		return List{}, nil
	}
	list, err := fetchList(ctx, s.link, kind)
	switch {
	case hasCode(err, jsonrpc.CodeMethodNotFound) && (kind != Tools || !offered):
		return List{}, nil // one capability covers resources and templates
	case err != nil || kind != Tools:
		return list, err
	case s.mirrorsArguments():
		err = s.learnHeaders(ctx, &list)
	case !s.link.modern() && s.supports("tasks", "requests", "tools", "call"):
		s.learnTaskTools(list.Items)
	}
	return list, err
}

func (s *Session) learnTaskTools(tools []json.RawMessage) {
	required := map[string]bool{}
	for _, tool := range tools {
		if rawjson.Text(tool, "execution", "taskSupport") == "required" {
			required[rawjson.Text(tool, "name")] = true
		}
	}
	s.taskTools.Store(&required)
}

func (l *List) warn(method, format string, args ...any) {
	const maxWarnings = 20
	text := method + ": " + fmt.Sprintf(format, args...)
	if len(l.Warnings) < maxWarnings && !slices.Contains(l.Warnings, text) {
		l.Warnings = append(l.Warnings, text)
	}
}

// A listing gathers the pages of one list.
type listing struct {
	listShape
	List
	seen map[string]bool
	size int
	full bool
}

func fetchList(ctx context.Context, link *link, kind ListKind) (List, error) {
	l := &listing{listShape: listShapes[kind], seen: map[string]bool{}}
	followed := map[string]bool{}
	var cursor *string
	for empty := 0; empty < maxEmptyPages; empty++ {
		r := link.call(ctx, l.method, params{Cursor: cursor})
		if cursor != nil && *cursor == "" && refused(r.err) {
			return l.List, nil // this server did mean "no more" by it
		}
		before := len(l.Items)
		if r.err == nil {
			cursor, r.err = l.addPage(r.result)
		}
		switch {
		case r.err != nil:
			return List{}, r.err
		case cursor == nil || l.full,
			*cursor == "" && !link.modern(): // since 2026-07-28 that is a cursor like any other
			return l.List, nil
		case followed[*cursor]:
			if !followed[""] {
				l.warn(l.method, "the server repeats a page, so the list may be incomplete")
			}
			return l.List, nil
		case len(l.Items) > before:
			empty = -1
		}
		followed[*cursor] = true
	}
	l.warn(l.method, "stopped after %d pages with nothing new", maxEmptyPages)
	return l.List, nil
}

func (l *listing) addPage(page json.RawMessage) (cursor *string, err error) {
	s := &rawjson.Scanner{Rest: page}
	for key := range s.Members() {
		switch {
		case key == "nextCursor":
			if json.Unmarshal(s.Value(), &cursor) != nil {
				cursor = nil
			}
		case key == "ttlMs":
			ms, _ := number(s.Value())
			l.TTL = time.Duration(min(max(ms, 0), maxMilliseconds)) * time.Millisecond
		case key == l.field && s.Peek() != 'n':
			for range s.Items() {
				s.Depth = 0
				item := s.Value()
				l.add(item, s.Depth)
			}
		default:
			s.Value()
		}
	}
	if s.Broken {
		return nil, errMalformed
	}
	l.size += len(page)
	if l.size > maxMessage && cursor != nil {
		l.full = true
		l.warn(l.method, "the list is over the limit of %d MiB; the rest is left out", maxMessage>>20)
	}
	return cursor, nil
}

func (l *listing) add(item json.RawMessage, depth int) {
	switch name := rawjson.Text(item, l.key); {
	case l.full || l.seen[name]:
	case name == "":
		l.warn(l.method, "an item without a %s is left out", l.key)
	case depth > maxNesting:
		l.warn(l.method, "%.200q is left out: it is nested more than %d levels deep", name, maxNesting)
	case !fastjson.Valid(item):
		l.warn(l.method, "%.200q is left out: it is not valid JSON", name)
	case len(l.Items) == maxItems:
		l.full = true
		l.warn(l.method, "the list is over the limit of 10,000 items; the rest is left out")
	default:
		l.seen[name] = true
		l.Items = append(l.Items, item)
	}
}
