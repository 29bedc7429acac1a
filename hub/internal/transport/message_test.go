package transport

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"
)

// FuzzSplitMessages holds the scanner to encoding/json's idea of a value.
func FuzzSplitMessages(f *testing.F) {
	for _, seed := range []string{exact, `"\\"`, `"\"}"`, `[{},[1e3,null]]`, `{"a" : {"b":"]"} }`, `-0.5`, `{"`, `]`, ``} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		splitMessages(value) // must not panic
		m := splitMessages([]byte(`{"result":` + string(value) + `, "id":1,"jsonrpc":"2.0"}`))
		if json.Valid(value) &&
			(len(m) != 1 || !bytes.Equal(m[0].result, bytes.TrimSpace(value)) || string(m[0].id) != "1") {
			t.Errorf("%s became %v", value, m)
		}
	})
}

type choppyReader struct {
	source io.Reader
	random *rand.Rand
}

func (r choppyReader) Read(p []byte) (int, error) {
	return r.source.Read(p[:min(len(p), 1+r.random.IntN(1<<r.random.IntN(19)))])
}

func TestLinesSurviveAnyChopping(t *testing.T) {
	const limit = 16 * blockSize
	sizes := []int{0, 1, 100, blockSize - 1, blockSize, blockSize + 1, limit, limit + 1, limit + blockSize, 2 * limit}
	for seed := range uint64(60) {
		source := rand.NewChaCha8([32]byte{byte(seed)})
		random := rand.New(source)
		lines := make([][]byte, 20)
		for i := range lines {
			lines[i] = make([]byte, sizes[random.IntN(len(sizes))])
			_, _ = source.Read(lines[i])
			lines[i] = bytes.ReplaceAll(lines[i], []byte("\n"), []byte("x"))
		}
		lines = append(lines, []byte("the end"))
		text := bytes.Join(lines, []byte("\n"))
		if seed%2 == 0 {
			lines, text = append(lines, nil), append(text, "\n\n"...)
		}
		r := newLineReader(choppyReader{iotest.DataErrReader(bytes.NewReader(text)), random}, limit)
		for i, want := range lines {
			got, err := r.next()
			if r.skipping != nil {
				got, err = r.next()
			}
			tooLarge := len(want) > limit
			if tooLarge {
				want = append(want[:excerptSize:excerptSize], want[len(want)-excerptSize:]...)
			}
			if !bytes.Equal(got, want) || errors.Is(err, errTooLarge) != tooLarge {
				t.Fatalf("seed %d, line %d: got %d bytes, want %d; %v", seed, i, len(got), len(want), err)
			}
		}
		if _, err := r.next(); !errors.Is(err, io.EOF) {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}
