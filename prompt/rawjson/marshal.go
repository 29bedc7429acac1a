package rawjson

import "github.com/segmentio/encoding/json"

// Marshal encodes as encoding/json does, but leaves <, > and & as they are and
// does not know the tag omitzero. A json.RawMessage is copied unchecked, with
// its line breaks, so it must be nil or valid.
func Marshal(value any) ([]byte, error) {
	return json.Append(make([]byte, 0, 256), value, json.SortMapKeys|json.TrustRawMessage)
}

// MustMarshal is Marshal for types that always encode.
func MustMarshal(value any) []byte {
	encoded, err := Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}
