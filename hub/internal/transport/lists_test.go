package transport

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"roo-mcp-sidecar/hub/internal/config"
)

// listsOf lists a 2026-07-28 server whose pages of tools come from page.
func listsOf(t *testing.T, page func(cursor *string) string) (List, error) {
	l := serve(t, config.StreamableHTTP, http.HandlerFunc(func(w http.ResponseWriter, httpReq *http.Request) {
		var r request
		_ = json.NewDecoder(httpReq.Body).Decode(&r)
		switch r.Method {
		case methodDiscover:
			fmt.Fprint(w, r.result(`{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`))
		case methodListTools:
			fmt.Fprint(w, r.result(page(r.Params.Cursor)))
		default:
			t.Errorf("%s is not advertised", r.Method)
		}
	}))
	return connect(t, Options{Launch: l}).List(deadline(t), Tools)
}

func TestBadToolHarmsOnlyItself(t *testing.T) {
	t.Parallel()
	const good = `{"name":"good","title":7,"inputSchema":{"properties":{"z":{"maximum":9007199254740993},"a":{}}},"new":true}`
	l, err := listsOf(t, func(*string) string {
		return `{"tools":[null,{"name":5},{"name":"invalid","a":[tru]},` + good + `,{"name":"good"},
			{"name":"deep","inputSchema":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + `},
			{"name":"header","inputSchema":{"properties":{"a":{"type":"string","x-mcp-header":"a b"}}}}]}`
	})
	if err != nil || len(l.Items) != 1 || string(l.Items[0]) != good || len(l.Warnings) != 4 {
		t.Fatalf("%s, %v", l, err)
	}
	contains(t, strings.Join(l.Warnings, "\n"), "without a name", `"invalid"`, `"deep"`, `"header"`)
}

func TestPagingEnds(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		page    func(n int, cursor *string) string
		tools   int
		warning string
	}{
		"empty cursor": {func(_ int, cursor *string) string {
			if cursor == nil {
				return `{"nextCursor":"","tools":[{"name":"a"}]}`
			}
			return `{"tools":[{"name":"b"}],"nextCursor":null}`
		}, 2, ""},
		"repeating cursor": {func(int, *string) string { return `{"tools":[{"name":"a"}],"nextCursor":"x"}` }, 1, "repeats"},
		"endless cursors":  {func(n int, _ *string) string { return fmt.Sprintf(`{"tools":[],"nextCursor":"%d"}`, n) }, 0, "nothing new"},
		"endless tools": {func(n int, _ *string) string {
			var tools []string
			for i := range 3000 {
				tools = append(tools, fmt.Sprintf(`{"name":"t%d-%d"}`, n, i))
			}
			return fmt.Sprintf(`{"tools":[%s],"nextCursor":"%d"}`, strings.Join(tools, ","), n)
		}, maxItems, "10,000"},
	} {
		n := 0
		l, err := listsOf(t, func(cursor *string) string { n++; return c.page(n, cursor) })
		if err != nil || len(l.Items) != c.tools {
			t.Errorf("%s: %d tools, %v", name, len(l.Items), err)
		}
		contains(t, strings.Join(l.Warnings, "\n"), c.warning)
	}
}

func TestUnreadableToolListIsAnError(t *testing.T) {
	t.Parallel()
	_, err := listsOf(t, func(*string) string { return `{"tools":"many"}` })
	contains(t, fmt.Sprint(err), "not valid")
}
