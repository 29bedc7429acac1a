package prompt

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"

	"roo-mcp-sidecar/prompt/internal/jsontree"
	"roo-mcp-sidecar/prompt/rawjson"
)

const (
	// maxCompared is how many texts are each compared with the whole of the
	// structured content, which keeps that work linear.
	maxCompared = 4
	// maxReordered is the size up to which two objects are decoded to find that
	// they differ only in the order of their members.
	maxReordered = 256 << 10
)

// addStructured adds structuredContent as JSON, unless the text already holds it.
func (r *rendering) addStructured(structured []byte) {
	if len(structured) == 0 || string(structured) == "null" {
		return
	}
	if r.Script {
		r.out.Structured = structured
		if len(r.paragraphs) > 0 {
			return
		}
	}
	if r.Blocks && !exceeds(structured, r.MaxChars) && isJSON(structured) {
		r.out.Structured = rawjson.WellFormed(structured)
	}
	if textHolds(r.texts, structured) {
		return
	}
	for _, literal := range r.binaries {
		if len(literal) > maxLabel && bytes.Contains(structured, literal) {
			structured = bytes.ReplaceAll(structured, literal, []byte(`"(attached)"`))
		}
	}
	text := strings.ToValidUTF8(string(structured), "\uFFFD")
	if r.out.Structured != nil && len(r.source) > 0 {
		r.paragraphs = append(r.paragraphs, text)
	} else {
		r.add(sourceBlock{text: text})
	}
}

// textHolds also sees through the wrapper, {"result": …}, that SDKs put around
// a value that is not an object, and through a list given as one text per item.
func textHolds(texts []textValue, structured []byte) bool {
	compared := texts[:min(len(texts), maxCompared)]
	says := func(value []byte) bool {
		return slices.ContainsFunc(compared, func(t textValue) bool { return t.says(value) })
	}
	if len(texts) == 0 {
		return false
	}
	wrapped := onlyMember(structured)
	return wrapped != nil && (says(wrapped) || listedBy(texts, wrapped)) || says(structured)
}

func onlyMember(object []byte) (only []byte) {
	for _, value := range rawjson.Members(object) {
		if only != nil {
			return nil
		}
		only = value
	}
	return only
}

func listedBy(texts []textValue, list []byte) bool {
	n := 0
	for item := range rawjson.Items(list) {
		if n == len(texts) || !texts[n].says(item) {
			return false
		}
		n++
	}
	return n > 0
}

// says reports whether the text is the value, or is the value written as JSON.
func (t textValue) says(value []byte) bool {
	if bytes.Equal(t.literal, value) {
		return true
	}
	if text, ok := rawjson.String(value); ok {
		return text == t.text
	}
	written := readOnlyBytes(t.text)
	return sameTokens(written, value) || max(len(written), len(value)) <= maxReordered && sameDecoded(written, value)
}

func sameTokens(a, b []byte) bool {
	x, y := json.NewTokenizer(a), json.NewTokenizer(b)
	for x.Next() {
		if !y.Next() || x.Depth > jsontree.MaxDepth {
			return false
		}
		areStrings := x.Value.String() && y.Value.String() // which may differ in their escapes
		if !bytes.Equal(x.Value, y.Value) && (!areStrings || !bytes.Equal(x.String(), y.String())) {
			return false
		}
	}
	return !y.Next() && x.Err == nil && y.Err == nil
}

func sameDecoded(a, b []byte) bool {
	decode := func(data []byte) (decoded any) {
		_, _ = json.Parse(bytes.TrimSpace(data), &decoded, json.UseNumber|json.ZeroCopy) // it has been checked
		return decoded
	}
	return isJSON(a) && isJSON(b) && reflect.DeepEqual(decode(a), decode(b))
}
