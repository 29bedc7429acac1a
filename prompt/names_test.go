package prompt_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"roo-mcp-sidecar/prompt"
)

var (
	nativeShape  = regexp.MustCompile(`^mcp[-_][A-Za-z0-9_-]{1,60}$`)
	gatewayShape = regexp.MustCompile(`^[A-Za-z0-9_-]{1,48}$`)
)

func toolOf(server, tool string) prompt.ToolID { return prompt.ToolID{Server: server, Tool: tool} }

// checkNames checks that every name is acceptable and reaches only its own tool.
func checkNames(t *testing.T, names *prompt.Names, ids []prompt.ToolID) {
	t.Helper()
	for _, id := range ids {
		for _, separator := range []string{"--", "__"} {
			name := names.Name(id, separator)
			if !nativeShape.MatchString(name) || separator == "__" && strings.Contains(name, "-") {
				t.Fatalf("%q is named %q", id, name)
			}
			if got := names.Resolve(name); !slices.Equal(got, []prompt.ToolID{id}) {
				t.Fatalf("%q, the name of %q, resolves to %q", name, id, got)
			}
			if !prompt.IsNative(name) || !prompt.MayBelongTo(name, id.Server) {
				t.Fatalf("%q would not wait for server %q", name, id.Server)
			}
		}
	}
}

func TestNamesEqualRoos(t *testing.T) {
	data, err := os.ReadFile(corpusMatches(t, "roo-names.jsonl")[0])
	if err != nil {
		t.Fatal(err)
	}
	var ids []prompt.ToolID
	roos, uses := map[prompt.ToolID]string{}, map[string]int{}
	for line := range bytes.Lines(data) {
		var row struct{ Server, Tool, Name string }
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		id := toolOf(row.Server, row.Tool)
		ids, roos[id] = append(ids, id), row.Name
		if len(row.Name) < 64 || row.Name == "mcp--"+row.Server+"--"+row.Tool {
			uses[row.Name]++
			if alone := prompt.NewNames([]prompt.ToolID{id}).Name(id, "--"); alone != row.Name {
				t.Errorf("%q is named %q, and by Roo %q", id, alone, row.Name)
			}
		}
	}
	names := prompt.NewNames(ids)
	checkNames(t, names, ids)
	kept := 0
	for _, id := range ids {
		if names.Name(id, "--") == roos[id] {
			kept++
		} else if len(roos[id]) < 64 && uses[roos[id]] == 1 {
			t.Errorf("%q lost its unique name %q", id, roos[id])
		}
	}
	t.Logf("%d tools can be called, %d by Roo's name", len(ids), kept)
}

func TestRandomNamesAreUniqueAndIndependentOfOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{
		"a", "b", "-", "_", "--", "__", ".", " ", "7", "天", "\xff", "mcp", prompt.UseTool, strings.Repeat("x", 21),
		strings.Repeat("y", 42),
	}
	word := func() (s string) {
		for range random.IntN(4) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	for range 60 {
		var ids []prompt.ToolID
		for range 60 {
			ids = append(ids, toolOf(word(), word()))
		}
		names, gateway := prompt.NewNames(ids), prompt.GatewayNames(ids)
		checkNames(t, names, ids)
		random.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
		shuffled, owners := prompt.NewNames(ids), map[string]prompt.ToolID{}
		if !maps.Equal(gateway, prompt.GatewayNames(ids)) {
			t.Fatal("the gateway's names depend on order")
		}
		for _, id := range ids {
			if names.Name(id, "--") != shuffled.Name(id, "--") || names.Name(id, "__") != shuffled.Name(id, "__") {
				t.Fatalf("the name of %q depends on order", id)
			}
			name := gateway[id]
			if owner, taken := owners[name]; taken && owner != id || !gatewayShape.MatchString(name) ||
				prompt.Builtin(name) != nil {
				t.Fatalf("the gateway names %q %q", id, name)
			}
			if len(id.Tool) <= 40 && gatewayShape.MatchString(id.Tool) && !strings.HasSuffix(name, id.Tool) {
				t.Fatalf("%q does not end in %q", name, id.Tool)
			}
			owners[name] = id
		}
	}
}

func TestToolCannotTakeAnothersHashedName(t *testing.T) {
	ids := []prompt.ToolID{toolOf("s", "a.b"), toolOf("s", "a/b")}
	hashed := prompt.NewNames(ids).Name(ids[0], "--")
	ids = append(ids, toolOf("s", prompt.SplitNative(hashed, "s")))
	checkNames(t, prompt.NewNames(ids), ids)
}

func TestMisspeltNames(t *testing.T) {
	long := strings.Repeat("t", 70)
	ids := []prompt.ToolID{
		toolOf("my-server", "get-it"), toolOf("s", "a-b"), toolOf("s", "a_b"), toolOf("s", "fs.read"),
		toolOf("s", long),
	}
	names := prompt.NewNames(ids)
	for name, want := range map[string][]prompt.ToolID{
		"mcp__my-server__get-it": ids[:1],
		"mcp--my_server--get_it": ids[:1],
		"mcp--s--a_b":            ids[2:3],
		"mcp__s__a_b":            ids[1:3],
		"mcp--s--fs.read":        ids[3:4],
		"mcp--s--" + long:        ids[4:],
		"mcp--s--" + long[:56]:   ids[4:],
		"mcp--s--get-it":         nil,
		"":                       nil,
	} {
		if got := names.Resolve(name); !slices.Equal(got, want) {
			t.Errorf("%q resolves to %q, want %q", name, got, want)
		}
	}
	if prompt.MayBelongTo("mcp--github--search", "git") || prompt.IsNative(prompt.UseTool) {
		t.Error("a name is taken for that of another server")
	}
	if got := prompt.SplitNative("mcp__my_server__get__it", "my server"); got != "get__it" {
		t.Errorf("the tool's part is %q", got)
	}
}

func TestMatchName(t *testing.T) {
	names := []string{"a-b_c", "a_b-c", "my server", "地图"}
	for wanted, want := range map[string][]string{"a-b_c": names[:1], "a_b_c": names[:2], "my_server": names[2:3], "天气": nil, "": nil} {
		if got := prompt.MatchName(wanted, names); !slices.Equal(got, want) {
			t.Errorf("%q matches %q, want %q", wanted, got, want)
		}
	}
}

func TestGatewayKeepsWhatFits(t *testing.T) {
	long := strings.Repeat("t", 45)
	want := map[prompt.ToolID]string{
		toolOf("git", "log"):           "git__log",
		toolOf("my server", "fs.read"): "my_server__fs_read",
		toolOf("git", long):            long,
	}
	if got := prompt.GatewayNames(slices.Collect(maps.Keys(want))); !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
