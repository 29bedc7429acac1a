package schema

import (
	"maps"
	"net/url"
	"strconv"
	"strings"

	"roo-mcp-sidecar/prompt/internal/jsontree"
)

// draft groups the versions of JSON Schema by the differences that matter here.
type draft uint8

const (
	draft4 draft = iota
	draft7       // and 6
	draft2019
	draft2020
)

func draftOf(metaSchema string, inherited draft) draft {
	has := func(part string) bool { return strings.Contains(metaSchema, part) }
	switch {
	case has("draft-03"), has("draft-04"), has("draft-05"):
		return draft4
	case has("draft-06"), has("draft-07"):
		return draft7
	case has("2019-09"):
		return draft2019
	case has("2020-12"):
		return draft2020
	}
	return inherited
}

const (
	// recursiveAnchor stands for $recursiveAnchor among the dynamic anchors.
	// No real anchor has this name.
	recursiveAnchor = "#"
	maxIDLength     = 2048
)

// resource is a schema with an identifier of its own.
type resource struct {
	uri     *url.URL
	root    *value
	anchors map[string]*value
	dynamic map[string]*value
}

// place is the context of a subschema in the source.
type place struct {
	resource *resource
	draft    draft
	parent   *value
}

// index finds what the references of one source schema point to.
type index struct {
	// budget is the document that pays for the searching.
	budget    *Document
	places    map[*value]place
	resources map[string]*resource
	// dynamicCount is the number of resources that declare each dynamic anchor.
	dynamicCount    map[string]int
	usesUnevaluated bool
}

func newIndex(root *value, budget *Document) *index {
	x := &index{
		budget:       budget,
		places:       map[*value]place{},
		resources:    map[string]*resource{},
		dynamicCount: map[string]int{},
	}
	x.add(root, place{resource: x.newResource(&url.URL{Scheme: "tool", Path: "/"}, root), draft: draft2020})
	return x
}

func (x *index) newResource(uri *url.URL, root *value) *resource {
	r := &resource{uri: uri, root: root, anchors: map[string]*value{}, dynamic: map[string]*value{}}
	if x.resources[uri.String()] == nil {
		x.resources[uri.String()] = r
	}
	return r
}

func (x *index) add(s *value, at place) {
	if _, seen := x.places[s]; seen || !isSchema(s) {
		return
	}
	at.draft = draftOf(s.Get("$schema").Text(), at.draft)
	at.resource = x.identify(s, at)
	x.places[s] = at
	x.usesUnevaluated = x.usesUnevaluated || s.Has("unevaluatedItems")

	at.parent = s
	for key, member := range s.Members() {
		switch shape := keywords[key].shape; {
		case shape == schemaMap, key == "$defs", key == "definitions", key == "dependencies":
			for _, sub := range member.Members() {
				x.add(sub, at)
			}
		case shape == oneSchema, shape == schemaList, key == "additionalItems":
			x.add(member, at)
			for _, sub := range member.Items() {
				x.add(sub, at)
			}
		}
	}
}

// identify records the identifier and anchors of s, and returns its resource.
func (x *index) identify(s *value, at place) *resource {
	id := s.Get("$id").Text()
	if id == "" && at.draft == draft4 {
		id = s.Get("id").Text()
	}
	if at.draft <= draft7 && s.Has("$ref") {
		id = ""
	}
	r := at.resource
	address, fragment, _ := strings.Cut(id, "#")
	if address != "" {
		if uri := x.absolute(r, address); uri != nil && len(uri.String()) <= maxIDLength {
			r = x.newResource(uri, s)
		}
	}
	dynamic := s.Get("$dynamicAnchor").Text()
	for _, anchor := range []string{fragment, s.Get("$anchor").Text(), dynamic} {
		if anchor != "" {
			r.anchors[anchor] = s
		}
	}
	if s.Get("$recursiveAnchor").IsTrue() && r.root == s {
		dynamic = recursiveAnchor
	}
	if dynamic != "" {
		r.dynamic[dynamic] = s
		x.dynamicCount[dynamic]++
	}
	return r
}

// absolute returns what an address means inside r, or nil.
func (x *index) absolute(r *resource, address string) *url.URL {
	if x.budget.exhausted() {
		return nil
	}
	x.budget.work += subschemaWork + len(r.uri.String())
	uri, _ := r.uri.Parse(address) // nil if malformed
	return uri
}

// resolve returns the subschema that ref names when written in from, or nil.
func (x *index) resolve(from *value, ref string) *value {
	r := x.places[from].resource
	address, fragment, _ := strings.Cut(ref, "#")
	if address != "" {
		uri := x.absolute(r, address)
		if uri == nil || x.resources[uri.String()] == nil {
			return nil
		}
		r = x.resources[uri.String()]
	}
	if decoded, err := url.PathUnescape(fragment); err == nil {
		fragment = decoded
	}
	if fragment == "" {
		return r.root
	}
	if fragment[0] != '/' {
		return r.anchors[fragment]
	}
	found := x.follow(r.root, fragment)
	// Servers paste whole schemas into a property, pointers and all.
	for outer := from; found == nil && address == "" && outer != nil; outer = x.places[outer].parent {
		x.budget.work += stepWork + len(fragment)
		found = x.follow(outer, fragment)
	}
	return found
}

var unescapeToken = strings.NewReplacer("~1", "/", "~0", "~")

// follow evaluates a JSON pointer, which may lead under a keyword we do not know.
func (x *index) follow(start *value, pointer string) *value {
	v, enclosing := start, start
	for token := range strings.SplitSeq(pointer[1:], "/") {
		if _, ok := x.places[v]; ok {
			enclosing = v
		}
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(v.Items()) {
			v = v.Items()[i]
		} else {
			v = v.Get(unescapeToken.Replace(token))
		}
	}
	if !isSchema(v) {
		return nil
	}
	at := x.places[enclosing]
	at.parent = enclosing
	x.add(v, at)
	return v
}

// scope is what each dynamic anchor means on one path through the schema. A
// definition is converted once per scope, which makes dynamic references plain.
type scope struct {
	bound map[string]*value
	inner map[*resource]*scope
}

func newScope() *scope { return &scope{bound: map[string]*value{}, inner: map[*resource]*scope{}} }

// enter returns the scope inside r: the outermost declaration of an anchor wins.
func (c *converter) enter(outer *scope, r *resource) *scope {
	if inner := outer.inner[r]; inner != nil {
		return inner
	}
	inner := outer
	for name, s := range r.dynamic {
		if outer.bound[name] != nil || c.dynamicCount[name] < 2 {
			continue
		}
		if inner == outer {
			inner = newScope()
			maps.Copy(inner.bound, outer.bound)
		}
		inner.bound[name] = s
	}
	c.work += len(r.dynamic) + len(inner.bound)*subschemaWork
	outer.inner[r] = inner
	return inner
}

// resolveIn is resolve for any of the three reference keywords.
func (x *index) resolveIn(sc *scope, from *value, keyword string) *value {
	ref := from.Get(keyword)
	if ref.Kind() != jsontree.String {
		return nil
	}
	found := x.resolve(from, ref.Text())
	if found == nil || keyword == "$ref" {
		return found
	}
	_, anchor, _ := strings.Cut(ref.Text(), "#")
	if keyword == "$recursiveRef" {
		anchor = recursiveAnchor
	}
	if x.places[found].resource.dynamic[anchor] == found && sc.bound[anchor] != nil {
		return sc.bound[anchor]
	}
	return found
}
