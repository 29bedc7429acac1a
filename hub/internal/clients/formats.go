package clients

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v4"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/prompt/rawjson"
)

// readers turn each format into a JSON tree, by the file's ending.
var readers = map[string]func([]byte) (hujson.Value, error){
	".json": jsonc.ParseTree, ".jsonc": jsonc.ParseTree, ".toml": parseTOML, ".yaml": parseYAML, ".yml": parseYAML,
}

func readTree(path string) (hujson.Value, error) {
	text, err := jsonc.ReadText(path)
	if err != nil {
		return hujson.Value{}, err
	}
	if isSubagent(path) {
		return parseFrontMatter(text), nil
	} else if parse := readers[strings.ToLower(filepath.Ext(path))]; parse != nil {
		return parse(text)
	}
	return jsonc.ParseTree(text)
}

func parseTOML(text []byte) (hujson.Value, error) {
	var file map[string]any
	if err := toml.Unmarshal(text, &file); err != nil {
		problem := &config.Problem{Message: "invalid TOML: " + strings.TrimPrefix(err.Error(), "toml: ")}
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			problem.Line, problem.Column = located.Position()
		}
		return hujson.Value{}, problem
	}
	isUnused := func(key string, _ any) bool { return key != "mcp_servers" && key != "projects" && key != "rule" }
	maps.DeleteFunc(file, isUnused)
	encoded, err := rawjson.Marshal(file)
	if err != nil {
		return hujson.Value{}, err
	}
	return jsonc.ParseTree(encoded)
}

func parseYAML(text []byte) (hujson.Value, error) {
	var document yaml.Node
	err := yaml.Unmarshal(text, &document)
	if err == nil && document.Kind != 0 {
		err = document.Decode(new(any)) // refuses aliases that multiply or never end
	}
	if err != nil {
		return hujson.Value{}, fmt.Errorf("invalid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	} else if len(document.Content) == 0 {
		return hujson.Value{}, nil
	}
	if expandedSize(&document) > 2*len(text)+1<<20 {
		return hujson.Value{}, errors.New("its aliases make it too large")
	}
	return fromYAML(document.Content[0]), nil
}

func expandedSize(node *yaml.Node) int {
	node = cmp.Or(node.Alias, node)
	size := len(node.Value)
	for _, child := range node.Content {
		size += expandedSize(child)
	}
	return size
}

// fromYAML keeps the order of members, and the spelling of 1.10 and 007.
func fromYAML(node *yaml.Node) hujson.Value {
	node = cmp.Or(node.Alias, node)
	switch {
	case node.Kind == yaml.SequenceNode:
		list := &hujson.Array{}
		for _, item := range node.Content {
			list.Elements = append(list.Elements, fromYAML(item))
		}
		return hujson.Value{Value: list}
	case node.Kind == yaml.MappingNode:
		var merged, own []hujson.ObjectMember
		for i := 0; i+1 < len(node.Content); i += 2 {
			name, value := node.Content[i].Value, fromYAML(node.Content[i+1])
			if name != "<<" {
				own = append(own, hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: value})
				continue
			}
			for _, base := range append(jsonc.Elements(value), value) {
				merged = append(jsonc.Members(base), merged...)
			}
		}
		return hujson.Value{Value: &hujson.Object{Members: append(merged, own...)}}
	case node.ShortTag() == "!!null":
		return hujson.Value{Value: hujson.Literal("null")}
	case node.ShortTag() != "!!str" && json.Valid([]byte(node.Value)):
		return hujson.Value{Value: hujson.Literal(node.Value)}
	case node.ShortTag() == "!!bool":
		return hujson.Value{Value: hujson.Bool(strings.EqualFold(node.Value, "true"))}
	}
	return hujson.Value{Value: hujson.String(node.Value)}
}
