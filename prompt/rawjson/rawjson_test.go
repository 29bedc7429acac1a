package rawjson

import (
	"encoding/json"
	"reflect"
	"testing"
	"unicode/utf8"
)

// decode builds what encoding/json would, from this package's pieces.
func decode(t *testing.T, data []byte) (value any) {
	switch (&Scanner{Rest: data}).Peek() {
	case '{':
		object := map[string]any{}
		for key, member := range Members(data) {
			object[key] = decode(t, member)
		}
		return object
	case '[':
		array := []any{}
		for item := range Items(data) {
			array = append(array, decode(t, item))
		}
		return array
	}
	if text, ok := String(data); ok {
		if partial, whole := String(data[:len(data)-1]); json.Valid(data) && (whole || partial != text) {
			t.Errorf("%s is %q, and without its last quote %q", data, text, partial)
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
		s := Scanner{Rest: data}
		for range s.Items() {
			s.Value()
		}
		if json.Valid(data) && (s.Broken || s.Peek() != 0) {
			t.Errorf("%s leaves %+v", data, s)
		}
		var want any
		if json.Unmarshal(data, &want) == nil && utf8.Valid(data) && !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %#v, want %#v", data, got, want)
		}
	})
}

func TestScannerNoticesEveryCut(t *testing.T) {
	const whole = `{"a":[1,{"b":"\"]"}],"c":true}`
	for end := range len(whole) + 1 {
		s := Scanner{Rest: []byte(whole[:end])}
		for range s.Members() {
			s.Value()
		}
		if s.Broken == (end == len(whole)) || !s.Broken && s.Depth != 2 {
			t.Errorf("%s leaves %+v", whole[:end], s)
		}
	}
}

func TestMarshalKeepsBytes(t *testing.T) {
	got := MustMarshal(map[string]any{"b": "<&>", "a": json.RawMessage(`{"z": 9007199254740993,"y":1.0}`)})
	if want := `{"a":{"z": 9007199254740993,"y":1.0},"b":"<&>"}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}
