package registry

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestListingsBecomeWhatTheirPublisherMeant(t *testing.T) {
	for _, c := range []struct{ arguments, input, value, want string }{
		{`"runtimeArguments":[{"type":"named","name":"--read-only","format":"boolean","description":"d"}]`, "read-only", "true", "-y p@1.0.0 --read-only"},
		{`"runtimeArguments":[{"type":"named","name":"--node-options","value":"x"}]`, "", "", "-y --node-options x p@1.0.0"},
		{`"packageArguments":[{"type":"named","name":"--may-write","description":"d"}]`, "may-write", "true", "-y p@1.0.0 --may-write"},
		{`"packageArguments":[{"type":"named","name":"--may-write","description":"d"}]`, "may-write", "false", "-y p@1.0.0"},
		{`"packageArguments":[{"type":"positional","value":"{a}","variables":{"a":{"value":"fixed"}}}]`, "", "", "-y p@1.0.0 fixed"},
		{`"packageArguments":[{"type":"named","name":"--dir","isRepeated":true,"isRequired":true}]`, "dir", "a\nb", "-y p@1.0.0 --dir a --dir b"},
	} {
		var listing Listing
		const shape = `{"server":{"packages":[{"registryType":"npm","identifier":"p","version":"1.0.0","transport":{"type":"stdio"},%s}]}}`
		if err := json.Unmarshal(fmt.Appendf(nil, shape, c.arguments), &listing); err != nil {
			t.Fatal(err)
		}
		values := map[string]string{c.input: c.value}
		delete(values, "")
		entry, err := listing.Options()[0].Entry("s", values, nil)
		written, _ := json.Marshal(entry)
		if got := strings.Join(entry.Args, " "); err != nil || got != c.want ||
			strings.Contains(string(written), "null") {
			t.Errorf("%s gives %s, %v; want %s", c.arguments, written, err, c.want)
		}
	}
}

func TestAPythonPackageIsPinnedWithItsExtras(t *testing.T) {
	const from = `{"type":"named","name":"--from","value":%q}`
	for arguments, want := range map[string]string{
		"":                             "p==1.0.0",
		fmt.Sprintf(from, "p"):         "--from p==1.0.0 p",
		fmt.Sprintf(from, "p[mcp]>=0"): "--from p[mcp]==1.0.0 p",
		fmt.Sprintf(from, "p[mcp]") + `,{"type":"positional","value":"p-mcp"}`: "--from p[mcp]==1.0.0 p-mcp",
		fmt.Sprintf(from, "another"): "",
	} {
		var listing Listing
		const shape = `{"server":{"packages":[{"registryType":"pypi","identifier":"p","version":"1.0.0",
			"transport":{"type":"stdio"},"runtimeArguments":[%s]}]}}`
		if err := json.Unmarshal(fmt.Appendf(nil, shape, arguments), &listing); err != nil {
			t.Fatal(err)
		}
		entry, err := listing.Options()[0].Entry("s", nil, nil)
		if got := strings.Join(entry.Args, " "); got != want || (err != nil) != (want == "") {
			t.Errorf("%s gives %q, %v; want %q", arguments, got, err, want)
		}
	}
}

func TestAnImageThatTheArgumentsRepeatRunsOnceAndPinned(t *testing.T) {
	var listing Listing
	const text = `{"server":{"packages":[{"registryType":"oci","identifier":"a/b:1.0.0","transport":{"type":"stdio"},
		"runtimeArguments":[{"type":"positional","value":"run"},{"type":"positional","value":"a/b"}]}]}}`
	if err := json.Unmarshal([]byte(text), &listing); err != nil {
		t.Fatal(err)
	}
	if got, want := listing.Options()[0].Target, "docker run -i --rm a/b:1.0.0"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAMakersOwnServerIsFoundAmongThousands(t *testing.T) {
	var names []string
	for n := range 1500 {
		names = append(names, fmt.Sprintf("io.github.a%d/github-helper", n))
	}
	names = append(names, "io.github.github/github-mcp-server")
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		found := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return !strings.Contains(name, r.FormValue("search"))
		})
		from, _ := strconv.Atoi(r.FormValue("cursor"))
		to := min(from+pageSize, len(found))
		var page []string
		for _, name := range found[from:to] {
			page = append(page, fmt.Sprintf(`{"server":{"name":%q}}`, name))
		}
		fmt.Fprintf(w, `{"servers":[%s],"metadata":{"nextCursor":"%d"}}`, strings.Join(page, ","), to)
	}))
	defer mock.Close()
	client, _ := New(mock.URL, mock.Client())
	found, err := client.Search(t.Context(), "github")
	if err != nil || found[0].Server.Name != names[len(names)-1] {
		t.Fatalf("got %v, %v", found, err)
	}
}
