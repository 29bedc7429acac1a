package prompt_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"roo-mcp-sidecar/prompt"
)

func searchDoc(server, tool, description, inputSchema string) prompt.Doc {
	return prompt.Doc{
		ID:          prompt.ToolID{Server: server, Tool: tool},
		Description: description,
		InputSchema: []byte(inputSchema),
	}
}

var searchDocs = []prompt.Doc{
	searchDoc("forge", "list_issues", "Lists the issues of a repository.", ""),
	searchDoc("forge", "list_pull_requests", "", ""),
	searchDoc("forge", "deleteBranch", "", ""),
	searchDoc("forge", "create_branch", "", ""),
	searchDoc("forge", "checkout", "", ""),
	searchDoc("forge", "manage", "",
		`{"properties":{"action":{"enum":["archive"]},"milestoneId":{"description":"A deadline."}}}`),
	searchDoc("tracker", "list_issues", "Lists the issues of a project.", `{"broken`),
	searchDoc("web", "getHTTPHeaders", "", ""),
	searchDoc("web", "take_heapsnapshot", "", ""),
	searchDoc("web", "word_cloud", "", ""),
	searchDoc("web", "do", "", ""),
	searchDoc("web", "page", "Shows one.", ""),
	searchDoc("web", "page_page", "A page. Page after page.", ""),
	searchDoc("mongodb", "drop_index", "", ""),
	searchDoc("sql", "drop_index", "Unlike Mongo.", ""),
	searchDoc("ops", "cancel_alarm", "", ""),
	searchDoc("ops", "count_alarms", "", ""),
	searchDoc("ops", "list_alarms", "", ""),
	searchDoc("ops", "tell", "", ""),
	searchDoc("ops", "uptime_report", "", ""),
	searchDoc("asia", "t1", "获取城市的天气预报", ""),
	searchDoc("asia", "t2", "カレンダーに予定を登録します", ""),
	searchDoc("asia", "t3", "删除文件", ""),
}

func TestSearchFindsFirst(t *testing.T) {
	indexes := []*prompt.Index{prompt.NewIndex(searchDocs)}
	for _, c := range []struct{ by, query, want string }{
		{"exact name", "page", "web/page"},
		{"a name that is a stop word", "do", "web/do"},
		{"native name", "mcp--tracker--list_issues", "tracker/list_issues"},
		{"server", "issues in the tracker", "tracker/list_issues"},
		{"a server's name cut short", "drop a mongo index", "mongodb/drop_index"},
		{"camel case", "headers", "web/getHTTPHeaders"},
		{"stem", "deleting branches", "forge/deleteBranch"},
		{"synonym", "remove a branch", "forge/deleteBranch"},
		{"abbreviation", "list PRs", "forge/list_pull_requests"},
		{"typo", "haeders", "web/getHTTPHeaders"},
		{"prefix", "milest", "forge/manage"},
		{"part of a compound", "snapshot", "web/take_heapsnapshot"},
		{"words written apart", "check out main", "forge/checkout"},
		{"words written together", "a wordcloud", "web/word_cloud"},
		{"a parameter's choice", "archive", "forge/manage"},
		{"a parameter's description", "deadline", "forge/manage"},
		{"no change being asked for", "alarms", "ops/count_alarms"},
		{"a change being asked for", "abort the alarm", "ops/cancel_alarm"},
		{"a question", "what alarms are there", "ops/list_alarms"},
		{"the noun over a light verb", "tell me the uptime", "ops/uptime_report"},
		{"Chinese", "明天的天气", "asia/t1"},
		{"Japanese", "予定の登録", "asia/t2"},
		{"half-width katakana", "ｶﾚﾝﾀﾞｰ", "asia/t2"},
		{"another language", "files", "asia/t3"},
	} {
		if got := prompt.Search(indexes, c.query, 1); len(got) != 1 || got[0].Server+"/"+got[0].Tool != c.want {
			t.Errorf("by %s: %q found %v, want %s", c.by, c.query, got, c.want)
		}
	}
}

func TestSearchMayFindNothing(t *testing.T) {
	indexes := []*prompt.Index{prompt.NewIndex(searchDocs), prompt.NewIndex(nil)}
	for _, query := range []string{"", " ?! ", "of the", "xylophone", "жёлтый\xff", strings.Repeat("zq ", 1<<20)} {
		if got := prompt.Search(indexes, query, 5); len(got) > 0 {
			t.Errorf("%.20q found %v", query, got)
		}
	}
	if got := slices.Concat(prompt.Search(nil, "page", 5), prompt.Search(indexes, "page", -1)); len(got) > 0 {
		t.Errorf("found %v with no index or no room", got)
	}
}

func TestSearchIgnoresHowToolsAreDivided(t *testing.T) {
	whole := []*prompt.Index{prompt.NewIndex(searchDocs)}
	var divided []*prompt.Index
	for _, doc := range slices.Backward(searchDocs) {
		divided = append(divided, prompt.NewIndex([]prompt.Doc{doc}))
	}
	for _, query := range []string{"list", "list_issues", "show the branch of a web page"} {
		want := prompt.Search(whole, query, 20)
		if got := prompt.Search(divided, query, 20); len(want) < 2 || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", query, got, want)
		}
	}
}

func BenchmarkSearch(b *testing.B) {
	for _, servers := range []int{10, 100} {
		var indexes []*prompt.Index
		for server := range servers {
			var docs []prompt.Doc
			for tool := range 100 {
				like := searchDocs[tool%len(searchDocs)]
				docs = append(
					docs,
					searchDoc(fmt.Sprint("s", server), fmt.Sprint(like.ID.Tool, "_n", tool), like.Description,
						string(like.InputSchema)),
				)
			}
			indexes = append(indexes, prompt.NewIndex(docs))
		}
		b.Run(fmt.Sprint(100*servers, " tools"), func(b *testing.B) {
			for b.Loop() {
				prompt.Search(indexes, "list the open isues of a repo", 5)
			}
		})
	}
}
