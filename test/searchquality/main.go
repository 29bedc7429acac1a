// Command searchquality measures tool search on the corpus named by CORPUS_DIR:
// how often the right tool is among the first five, and how many bytes search
// mode saves. It fails if a figure misses its target.
package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"roo-mcp-sidecar/prompt"
)

var (
	//go:embed tuning.tsv
	tuningRequests string
	//go:embed heldout.tsv
	heldOutRequests string

	showMisses  = flag.Bool("misses", false, "list the tuning requests that miss")
	skipHeldOut = flag.Bool("tuning", false, "leave the held-out requests unscored")
	ownRequests = flag.String("requests", "", "score only this `file`, which has the form of tuning.tsv")
)

const (
	top = 5
	// Percentages of requests whose tool is to be among the top.
	metaToolTarget = 70
	everydayTarget = 93
)

func main() {
	flag.Parse()
	if err := run(os.Getenv("CORPUS_DIR")); err != nil {
		fmt.Fprintln(os.Stderr, "searchquality:", err)
		os.Exit(1)
	}
}

func run(dir string) error {
	if dir == "" {
		return errors.New("set CORPUS_DIR to the folder that holds tools/ and retrieval/")
	}
	servers, err := readServers(dir)
	if err != nil {
		return err
	}
	if *ownRequests != "" {
		return scoreFile(*ownRequests, servers)
	}
	plugins, pluginRequests, err := readFile(filepath.Join(dir, "retrieval", "metatool.json"), "")
	if err != nil {
		return err
	}
	tuning, err := parseRequests(tuningRequests, servers)
	if err != nil {
		return err
	}
	heldOut, err := parseRequests(heldOutRequests, servers)
	if err != nil {
		return err
	}
	failures := []error{
		score("MetaTool", [][]prompt.Doc{plugins}, pluginRequests, metaToolTarget, false),
		score("Everyday requests, tuning half", servers, tuning, everydayTarget, *showMisses),
	}
	if !*skipHeldOut {
		failures = append(failures, score("Everyday requests, held-out half", servers, heldOut, everydayTarget, false))
	}
	return errors.Join(append(failures, compareSizes(slices.Concat(servers...)))...)
}

func scoreFile(path string, servers [][]prompt.Doc) error {
	table, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	requests, err := parseRequests(string(table), servers)
	if err != nil {
		return err
	}
	return score(path, servers, requests, everydayTarget, *showMisses)
}

func score(title string, servers [][]prompt.Doc, requests []request, target float64, listMisses bool) error {
	var indexes []*prompt.Index
	for _, docs := range servers {
		indexes = append(indexes, prompt.NewIndex(docs))
	}
	var first, found int
	for _, r := range requests {
		ids := prompt.Search(indexes, r.query, top)
		place := slices.IndexFunc(ids, func(id prompt.ToolID) bool { return slices.Contains(r.answers, id) })
		if place == 0 {
			first++
		}
		if place >= 0 {
			found++
		} else if listMisses {
			fmt.Printf("  %q wants %v and found %v\n", r.query, r.answers, ids)
		}
	}
	share, shareFirst := percent(found, len(requests)), percent(first, len(requests))
	const report = "%s: top %d for %d of %d (%.1f%%), first for %.1f%%\n"
	fmt.Printf(report, title, top, found, len(requests), share, shareFirst)
	if share < target {
		return fmt.Errorf("%s: below the target of %v%%", title, target)
	}
	return nil
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(whole) }

var searchModeTools = []string{
	prompt.SearchTools, prompt.UseTool, prompt.AccessResource, prompt.ReadOutput, prompt.CreateServer,
}

func compareSizes(docs []prompt.Doc) error {
	ids := make([]prompt.ToolID, len(docs))
	for i, doc := range docs {
		ids[i] = doc.ID
	}
	names := prompt.NewNames(ids)
	all, builtins := map[string]*prompt.Spec{}, map[string]*prompt.Spec{}
	for _, doc := range docs {
		all[names.Name(doc.ID, "--")] = prompt.NewSpec(doc.Description, doc.InputSchema)
	}
	for _, name := range searchModeTools {
		builtins[name] = prompt.Builtin(name)
	}
	full, err := listSize(all)
	if err != nil {
		return err
	}
	small, err := listSize(builtins)
	if err != nil {
		return err
	}
	share := percent(small, full)
	fmt.Printf("Search mode: %d bytes against %d for all %d tools (%.2f%%)\n", small, full, len(all), share)
	if share > 1 {
		return errors.New("search mode: above the target of 1%")
	}
	return nil
}

func listSize(specs map[string]*prompt.Spec) (int, error) {
	var definitions []json.RawMessage
	for name, spec := range specs {
		definition, err := spec.Definition(name, prompt.FormatOpenAI)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", name, err)
		}
		definitions = append(definitions, definition)
	}
	list, _ := prompt.ToolList(prompt.FormatOpenAI, definitions)
	return len(list), nil
}
