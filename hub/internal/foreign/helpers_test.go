package foreign

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/config"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t testing.TB, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %#v\nwant %#v", got, want)
	}
}

func contains(t testing.TB, value any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := fmt.Sprint(value); !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func serverOf(t testing.TB, entry string) config.Server {
	t.Helper()
	tree, err := hujson.Parse([]byte(entry))
	must(t, err)
	return config.ReadServer("a", tree)
}

func entryOf(t testing.TB, entry string) config.Entry { return serverOf(t, entry).Entry }
