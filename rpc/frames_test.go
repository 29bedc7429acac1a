package rpc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

const refused = "(refused)"

// readFrames returns each body, or refused in its place.
func readFrames(t *testing.T, in io.Reader) (bodies []string) {
	for reader := newFrameReader(in); ; {
		body, err := reader.next()
		if errors.Is(err, errNoHeader) || errors.Is(err, errTooLarge) {
			body = []byte(refused)
		} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return bodies
		} else if err != nil {
			t.Fatal(err)
		}
		bodies = append(bodies, string(body))
	}
}

func FuzzFrameReader(f *testing.F) {
	for _, input := range []string{
		"", "Content-Length: 2\r\n\r\n{}", "content-length:2\n\n{}", "Content-Length: 9\r\n\r\n{}", "Content-Length: -1\r\n\r\n{}",
		"Content-Length: 99999999999999999999\r\n\r\n", "Content-Length: 999999999\r\n\r\n", "{}\n", "\r\n\r\n\xff",
	} {
		f.Add([]byte(input))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		whole := readFrames(t, bytes.NewReader(input))
		if piecemeal := readFrames(t, iotest.OneByteReader(bytes.NewReader(input))); !slices.Equal(whole, piecemeal) {
			t.Errorf("read at once it is %q, and byte by byte %q", whole, piecemeal)
		}
		for _, body := range whole {
			if body != refused && !bytes.Contains(input, []byte(body)) {
				t.Errorf("the body %q is not in the input", body)
			}
		}
		var framed bytes.Buffer
		writeFrame(&framed, input)
		writeFrame(&framed, []byte("next"))
		if got := readFrames(t, &framed); !slices.Equal(got, []string{string(input), "next"}) {
			t.Errorf("as a body it comes back as %q", got)
		}
	})
}

// choppy returns pieces of random size.
type choppy struct {
	io.Reader
	random *rand.Rand
}

func (c choppy) Read(p []byte) (int, error) {
	return c.Reader.Read(p[:min(len(p), 1+c.random.IntN(1<<c.random.IntN(17)))])
}

func TestEveryGoodFrameSurvivesItsNeighbours(t *testing.T) {
	headers := []string{
		"Content-Length: %d\r\n\r\n",
		"content-length:%d\n\n",
		"\r\nCONTENT-LENGTH:  %d \r\n\r\n",
		"Content-Length: %d\r\nContent-Type: application/vscode-jsonrpc; charset=utf-8\r\n\r\n",
		"X: y\r\nContent-Length: %d\r\n\r\n",
	}
	faults := []string{
		"Content-Length: two\r\n\r\n{}", "Content-Length: -2\r\n\r\n{}", "Content-Type: json\r\n\r\n{}", "{\"id\":1}\n",
	}
	pieces := []string{
		"{", "é", "\x00\xff", "\r\n\r\n", "Content-Length: 3\r\n\r\n", strings.Repeat("x", bufferBytes/2),
	}
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(from []string) string { return from[random.IntN(len(from))] }
		var input bytes.Buffer
		var want []string
		for range 10 {
			header := pick(headers)
			if random.IntN(3) == 0 {
				input.WriteString(pick(faults))
				want, header = append(want, refused), headers[0]
			}
			var body string
			for range random.IntN(5) {
				body += pick(pieces)
			}
			fmt.Fprintf(&input, header+"%s", len(body), body)
			want = append(want, body)
		}
		if got := readFrames(t, choppy{&input, random}); !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %.40q, want %.40q", seed, got, want)
		}
	}
}
