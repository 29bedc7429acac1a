package jsonsplit

import (
	"encoding/json"
	"reflect"
	"testing"
	"unicode/utf8"
)

// decode builds what encoding/json would, from this package's pieces.
func decode(t *testing.T, data []byte) (value any) {
	switch {
	case Opens(data, '{'):
		object := map[string]any{}
		for key, member := range Members(data) {
			object[key] = decode(t, member)
		}
		return object
	case Opens(data, '['):
		array := []any{}
		for item := range Items(data) {
			array = append(array, decode(t, item))
		}
		return array
	}
	if text, ok := String(data); ok {
		if partial := PartialString(data); json.Valid(data) && partial != text {
			t.Errorf("%s is %q, and in part %q", data, text, partial)
		}
		return text
	}
	_ = json.Unmarshal(data, &value)
	return value
}

func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`"\"\\\/\b\f\n\r\t"`, `"\u00E9\u0000\ud83d\ude00"`, `"\ud83d"`, `"\ud83d\u0041"`, `"\ude00\ud83d\ude00"`, `"\\"`, `"\"`, `"\u12"`, `""`,
		` { "a\u0062" : [ 1 , { "}" : "\\\"]" } , [ ] ] , "" : null } `, `{"a":1,"a":{}}`, `[,]`, `{"a":[}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		data := []byte("[" + text + "]")
		got := decode(t, data)
		var want any
		if json.Unmarshal(data, &want) == nil && utf8.Valid(data) && !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %#v, want %#v", data, got, want)
		}
	})
}
