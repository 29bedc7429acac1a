// Package layout holds the source to its architecture: which way imports run,
// what stays pure, and that each package says what it is for.
package layout

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "roo-mcp-sidecar/"

// layers may import only what stands to their right.
var layers = []string{"cmd", "rpc", "webviewmsg", "hub", "prompt"}

// A ban keeps the packages under folder from importing those under any of imports.
type ban struct {
	folder  string
	imports []string
	reason  string
}

var bans = []ban{
	{"rpc", under("cmd"), "the frontends must run inside any program, as they do in tests"},
	{"webviewmsg", under("cmd", "rpc"), "the view's messages must not depend on what carries them"},
	{"hub", under("cmd", "rpc", "webviewmsg"), "every frontend shares one hub, so it may know none of them"},
	{"hub/api", under("hub", "prompt"), "every package may use its types"},
	{
		"hub/*",
		inHub("proc", "transport"),
		"the top of the hub reaches servers only through the supervisors, in whichever process they run",
	},
	{
		"hub/internal/supervisor",
		inHub("call", "audit", "transport"),
		"it runs servers, and knows nothing of calls or approval",
	},
	{
		"hub/internal/server",
		inHub("share", "supervisor", "workspace", "policy"),
		"one launch may serve callers with other files and other approvals",
	},
	{
		"hub/internal/share",
		inHub("workspace", "policy", "audit", "transport"),
		"it runs servers for everyone, so it may not know who may call what",
	},
	{
		"hub/internal/workspace",
		inHub("server", "share", "supervisor", "transport", "proc"),
		"reading files must start nothing",
	},
	{
		"hub/internal/policy",
		inHub("server", "share", "supervisor", "transport", "proc", "workspace"),
		"a decision must be testable without a server or a file",
	},
	{
		"hub/internal/catalog",
		inHub("server", "share", "supervisor", "transport", "proc", "workspace", "policy"),
		"cached lists must serve as well as live ones",
	},
	{
		"hub/internal/transport",
		inHub("server", "share", "supervisor", "workspace", "policy", "catalog"),
		"a session knows nothing of restarts or approval",
	},
	{"prompt", under("cmd", "rpc", "webviewmsg", "hub"), "what a model sees must be testable without a server"},
	{
		"prompt",
		[]string{"os", "io/fs", "io/ioutil", "path/filepath", "syscall", "golang.org/x/sys"},
		"it must touch no file, variable or process",
	},
	{"prompt", []string{"net", "crypto/tls"}, "a schema's $ref must never be fetched"},
	{"prompt", []string{"log"}, "it returns what went wrong, and prints nothing"},
	{
		"prompt",
		[]string{"time", "math/rand", "crypto/rand"},
		"the same tools must give the same bytes, or providers' caches miss",
	},
	{"test/harness", under(layers...), "an end-to-end test sees only what a user's program would"},
	{
		"test/fakeserver",
		append(under(layers...), "github.com/modelcontextprotocol"),
		"it must not share the mistakes that it is there to find",
	},
}

// pure are the exceptions: packages that only parse.
var pure = []string{"net/url", "net/netip"}

func under(folders ...string) (imports []string) {
	for _, folder := range folders {
		imports = append(imports, module+folder)
	}
	return imports
}

func inHub(packages ...string) (imports []string) {
	for _, name := range packages {
		imports = append(imports, module+"hub/internal/"+name)
	}
	return imports
}

// within takes "folder/*" for the folder's own files.
func within(name, folder string) bool {
	return name == folder || strings.HasPrefix(name, folder+"/") || path.Dir(name)+"/*" == folder
}

// sources parses every Go file, for whatever system it is, by path.
func sources(t *testing.T) map[string]*ast.File {
	root, files := os.DirFS("../.."), map[string]*ast.File{}
	for _, top := range append([]string{"test"}, layers...) {
		err := fs.WalkDir(root, top, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && (entry.Name() == "node_modules" || entry.Name() == "testdata") {
				return fs.SkipDir
			}
			if err == nil && path.Ext(name) == ".go" {
				files[name], err = parser.ParseFile(token.NewFileSet(), "../../"+name, nil,
					parser.ParseComments|parser.SkipObjectResolution)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}

func isTest(name string) bool { return strings.HasSuffix(name, "_test.go") }

func TestImportsRunOneWay(t *testing.T) {
	all := slices.Clone(bans)
	for _, layer := range layers {
		all = append(all, ban{layer, under("test"), "test code must not be shipped"})
	}
	files := sources(t)
	for _, ban := range all {
		checked := 0
		for name, file := range files {
			if !within(name, ban.folder) || isTest(name) {
				continue
			}
			checked++
			for _, spec := range file.Imports {
				imported, _ := strconv.Unquote(spec.Path.Value)
				if !slices.Contains(pure, imported) &&
					slices.ContainsFunc(ban.imports, func(banned string) bool { return within(imported, banned) }) {
					t.Errorf("%s may not import %s: %s", name, imported, ban.reason)
				}
			}
		}
		if checked == 0 {
			t.Errorf("the ban on %s applies to no file", ban.folder)
		}
	}
}

// fmt is needed everywhere, so its ways to stdout are banned by name.
func TestOnlyTheCommandPrints(t *testing.T) {
	for name, file := range sources(t) {
		// A script's worker is a process of its own, whose stdout is its host's pipe.
		if within(name, "cmd") || within(name, "test") || isTest(name) || name == "hub/internal/script/worker.go" {
			continue
		}
		for node := range ast.Preorder(file) {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				owner, _ := selector.X.(*ast.Ident)
				if used := owner.String() + "." + selector.Sel.Name; used == "os.Stdout" ||
					strings.HasPrefix(used, "fmt.Print") {
					t.Errorf("%s may not use %s: stdout carries only frames", name, used)
				}
			}
		}
	}
}

func TestEveryPackageSaysWhatItIsFor(t *testing.T) {
	documented := map[string]bool{}
	files := sources(t)
	shipped := map[string]bool{}
	for name := range files {
		shipped[path.Dir(name)] = shipped[path.Dir(name)] || !isTest(name)
	}
	for name, file := range files {
		folder, comment := path.Dir(name), file.Doc.Text()
		says := strings.HasPrefix(comment, "Package "+strings.TrimSuffix(file.Name.Name, "_test")+" ") ||
			file.Name.Name == "main" && comment != ""
		// go doc does not read tests, so they count only where there is nothing else.
		documented[folder] = documented[folder] || says && isTest(name) != shipped[folder]
	}
	for folder, ok := range documented {
		if !ok {
			t.Errorf("%s has no package comment", folder)
		}
	}
}
