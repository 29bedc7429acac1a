package schema

import (
	"slices"
	"strconv"
	"strings"

	"roo-mcp-sidecar/prompt/internal/jsontree"
)

// converter builds a Document from a source tree, which it leaves unchanged.
// Whatever a reference points to becomes a definition, so keywords can be
// renamed and moved without breaking a pointer.
type converter struct {
	*Document
	*index
	names   map[definition]string
	pending []definition
}

type definition struct {
	source *value
	scope  *scope
}

func convert(root *value) *Document {
	d := &Document{defs: jsontree.NewObject()}
	c := &converter{Document: d, index: newIndex(root, d), names: map[definition]string{}}
	top := c.enter(newScope(), c.places[root].resource)
	c.root = c.schema(root, top)
	for i := 0; i < len(c.pending); i++ {
		def := c.pending[i]
		c.defs.Set(c.names[def], c.schema(def.source, def.scope))
	}
	c.rootDef = c.names[definition{root, top}]
	return c.Document
}

func (c *converter) schema(source *value, sc *scope) *value {
	c.work += subschemaWork
	if source.Kind() == jsontree.Bool {
		return source
	}
	out := jsontree.NewObject()
	if c.exhausted() {
		return out
	}
	if source.Kind() != jsontree.Object {
		c.guessed = true
		if name := typeName(source.Text()); name != "" {
			out.Set("type", jsontree.NewString(name))
		}
		return out
	}
	at := c.places[source]
	sc = c.enter(sc, at.resource)
	refOnly := at.draft <= draft7 && source.Has("$ref")
	for key, member := range source.Members() {
		c.work += len(key)
		if !refOnly || keywords[key].annotation {
			c.member(out, source, key, member, sc)
		}
	}
	for _, key := range []string{"$ref", "$dynamicRef", "$recursiveRef"} {
		if source.Has(key) {
			c.reference(out, source, key, sc)
		}
	}
	if !refOnly {
		c.dependencies(out, source.Get("dependencies"), sc)
		c.liftRequired(out, source.Get("properties"))
	}
	if at.draft == draft2019 && c.usesUnevaluated && out.Has("contains") {
		// Only since 2020-12 does contains mark items as evaluated. Negating twice hides the marks.
		appendTo(out, "allOf", with("not", with("not", out.Take("contains", "minContains", "maxContains"))))
	}
	out = spellTypes(out, source.Get("nullable").IsTrue())
	if ref := out.Delete("$ref"); ref != nil {
		out.Set("$ref", ref) // always last, so that converting again keeps the order
	}
	return out
}

// member converts one keyword of source into out.
func (c *converter) member(out, source *value, key string, member *value, sc *scope) {
	switch key {
	case "id", "definitions", "components", "dependencies", "nullable":
		return
	case "type":
		c.types(out, member)
		return
	case "items":
		if member.Kind() == jsontree.Array {
			key = "prefixItems"
			if len(member.Items()) == 0 {
				return
			}
		}
	case "additionalItems":
		key = "items"
		if source.Get("items").Kind() != jsontree.Array {
			return
		}
	case "minimum", "maximum":
		if exclusive := "exclusiveM" + key[1:]; source.Get(exclusive).IsTrue() {
			key = exclusive
		}
	case "exclusiveMinimum", "exclusiveMaximum", "required":
		if member.Kind() == jsontree.Bool {
			return
		}
	}
	if strings.HasPrefix(key, "$") {
		return
	}
	if converted := c.keyword(key, member, sc); converted != nil {
		out.Set(key, converted)
	} else if constrains(key) && member.Kind() != jsontree.Null {
		c.guessed = true
	}
}

// keyword returns the converted value of a keyword, or nil if it is malformed.
func (c *converter) keyword(key string, v *value, sc *scope) *value {
	switch shape := keywords[key].shape; {
	case shape == oneSchema && isSchema(v):
		return c.schema(v, sc)
	case shape == schemaList && len(v.Items()) > 0:
		subs := make([]*value, len(v.Items()))
		for i, sub := range v.Items() {
			subs[i] = c.schema(sub, sc)
		}
		return jsontree.NewArray(subs...)
	case shape == schemaMap && v.Kind() == jsontree.Object:
		subs := jsontree.NewObject()
		for name, sub := range v.Members() {
			c.work += len(name)
			subs.Set(name, c.schema(sub, sc))
		}
		return subs
	}
	c.work += v.Size()
	return literal(key, v)
}

// literal returns a copy of a keyword's value that holds no schema, or nil.
func literal(key string, v *value) *value {
	var ok bool
	switch keywords[key].shape {
	case anyValue:
		ok = true
	case unknown:
		// A reference in here would dangle, and some providers look for them everywhere.
		ok = !v.Contains(func(inner *value) bool { return inner.Has("$ref", "$id") })
	case flag:
		ok = v.Kind() == jsontree.Bool
	case list:
		ok = v.Kind() == jsontree.Array
	case text:
		if v.Kind() == jsontree.String {
			return jsontree.NewString(v.Text()) // fixes half a surrogate pair
		}
	case number:
		n, err := strconv.ParseFloat(v.String(), 64)
		ok = err == nil && (key != "multipleOf" || n > 0)
	case count:
		n, err := strconv.ParseFloat(v.String(), 64)
		ok = err == nil && n >= 0 && n < 1<<63 && n == float64(int64(n))
	case names:
		if list := v.Strings(); v.Kind() == jsontree.Array && len(list) == len(v.Items()) {
			return jsontree.NewStrings(distinct(list))
		}
	case namesMap:
		return literalNamesMap(v)
	}
	if !ok {
		return nil
	}
	return v.Clone()
}

func literalNamesMap(v *value) *value {
	if v.Kind() != jsontree.Object {
		return nil
	}
	out := jsontree.NewObject()
	for name, needed := range v.Members() {
		needed = literal("required", needed)
		if needed == nil {
			return nil
		}
		out.Set(name, needed)
	}
	return out
}

// distinct drops repeats from list, in place, keeping its order.
func distinct(list []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(list, func(s string) bool {
		repeated := seen[s]
		seen[s] = true
		return repeated
	})
}

func setOf(list []string) map[string]bool {
	set := make(map[string]bool, len(list))
	for _, s := range list {
		set[s] = true
	}
	return set
}

// dependencies splits the keyword into the two that replaced it.
func (c *converter) dependencies(out, dependencies *value, sc *scope) {
	for name, dependency := range dependencies.Members() {
		key := "dependentSchemas"
		if dependency.Kind() == jsontree.Array {
			key = "dependentRequired"
		}
		converted := c.keyword(key, with(name, dependency), sc)
		switch existing := out.Get(key); {
		case converted == nil:
			c.guessed = true
		case existing == nil:
			out.Set(key, converted)
		case existing.Has(name):
			appendTo(out, "allOf", with(key, converted))
		default:
			existing.Set(name, converted.Get(name))
		}
	}
}

// liftRequired reads "required": true on a property as draft 3 did.
func (c *converter) liftRequired(out, properties *value) {
	var lifted []string
	for name, property := range properties.Members() {
		if property.Get("required").IsTrue() {
			lifted = append(lifted, name)
		}
	}
	if len(lifted) > 0 {
		c.guessed = true
		require(out, lifted)
	}
}

func require(s *value, names []string) {
	s.Set("required", jsontree.NewStrings(distinct(append(s.Get("required").Strings(), names...))))
}

func (c *converter) reference(out, source *value, key string, sc *scope) {
	c.work += source.Get(key).Size()
	found := c.resolveIn(sc, source, key)
	if found == nil {
		c.guessed = true
		addNote(out, "Defined by "+source.Get(key).String()+", which is not available.")
		return
	}
	def := definition{found, c.enter(sc, c.places[found].resource)}
	if c.names[def] == "" {
		c.names[def] = c.reserveName(source.Get(key).Text())
		c.pending = append(c.pending, def)
	}
	ref := jsontree.NewString(defsPrefix + c.names[def])
	if out.Has("$ref") {
		appendTo(out, "allOf", with("$ref", ref))
	} else {
		out.Set("$ref", ref)
	}
}

// reserveName names a definition after the last part of the reference to it.
func (c *converter) reserveName(ref string) string {
	name := oddCharacters.ReplaceAllString(ref[strings.LastIndexAny(ref, "/#")+1:], "_")
	if name == "" {
		name = "root"
	}
	for c.defs.Has(name) {
		name += "_" + strconv.Itoa(c.defs.Len())
	}
	c.defs.Set(name, jsontree.NewObject())
	return name
}
