package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"roo-mcp-sidecar/prompt"
)

// request is a query and the tools of which any one answers it.
type request struct {
	query   string
	answers []prompt.ToolID
}

type corpusFile struct {
	Tools []struct {
		Name, Description string
		InputSchema       json.RawMessage
	}
	Queries []struct {
		Query    string
		Relevant []string
	}
}

func readFile(path, server string) ([]prompt.Doc, []request, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	var file corpusFile
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	var docs []prompt.Doc
	for _, tool := range file.Tools {
		id := prompt.ToolID{Server: server, Tool: tool.Name}
		docs = append(docs, prompt.Doc{ID: id, Description: tool.Description, InputSchema: tool.InputSchema})
	}
	var requests []request
	for _, q := range file.Queries {
		r := request{query: q.Query}
		for _, name := range q.Relevant {
			r.answers = append(r.answers, prompt.ToolID{Server: server, Tool: name})
		}
		requests = append(requests, r)
	}
	return docs, requests, nil
}

// readServers returns the tools of each server, which is named after its file.
func readServers(dir string) ([][]prompt.Doc, error) {
	files, err := os.ReadDir(filepath.Join(dir, "tools"))
	if err != nil {
		return nil, err
	}
	var servers [][]prompt.Doc
	for _, file := range files {
		docs, _, err := readFile(filepath.Join(dir, "tools", file.Name()), strings.TrimSuffix(file.Name(), ".json"))
		if err != nil {
			return nil, err
		}
		servers = append(servers, docs)
	}
	return servers, nil
}

func parseRequests(table string, servers [][]prompt.Doc) ([]request, error) {
	known := map[string]prompt.ToolID{}
	for _, doc := range slices.Concat(servers...) {
		known[doc.ID.Server+"/"+doc.ID.Tool] = doc.ID
	}
	var requests []request
	for line := range strings.Lines(table) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		query, answers, _ := strings.Cut(line, "\t")
		r := request{query: query}
		for answer := range strings.FieldsSeq(answers) {
			id, ok := known[answer]
			if !ok {
				return nil, fmt.Errorf("%q is labelled %s, which is not in the corpus", query, answer)
			}
			r.answers = append(r.answers, id)
		}
		requests = append(requests, r)
	}
	return requests, nil
}
