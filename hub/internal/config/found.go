package config

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/tailscale/hujson"
)

var (
	inputVariable = regexp.MustCompile(`\$\{input:([^{}]+)\}`)
	notInSecret   = regexp.MustCompile(`[^\w.-]`)
)

// Found is an entry from elsewhere, ready for [Document.Add].
type Found struct {
	Name        string
	Guessed     bool            // nobody chose the name
	Entry       json.RawMessage // without the fields that skip approval
	AlwaysAllow []string        // what the source always allows
	MissingType bool
	Notes       []string
	Invalid     string
}

// Target is the command line or the URL, masked.
func (f Found) Target() string { return f.read().Masked().Target() }

func (f Found) read() Entry {
	tree, _ := hujson.Parse(f.Entry)
	return readEntry(tree)
}

// readEntry takes what it can of the fields, and checks nothing.
func readEntry(tree hujson.Value) (entry Entry) {
	new(reader).readFields("", tree, &entry)
	return entry
}

// Entries returns the servers of another client's file by name, in file order.
func Entries(root hujson.Value) ([]hujson.ObjectMember, error) {
	var entries []hujson.ObjectMember
	// VS Code's settings.json has its servers under "mcp".
	for _, member := range slices.Concat(membersOf(root), membersOf(Field(root, "mcp"))) {
		if key := Text(member.Name); !slices.Contains(sectionKeys, key) {
			continue
		} else if kind := kindOf(member.Value); kind != '{' && kind != 'n' {
			return nil, fmt.Errorf("%q must be an object of servers by name", key)
		}
		entries = append(entries, membersOf(member.Value)...)
	}
	return byName(entries)
}

func byName(entries []hujson.ObjectMember) ([]hujson.ObjectMember, error) {
	if entries = distinct(entries, func(_, _ hujson.ObjectMember) {}); len(entries) > maxServers {
		return nil, errTooManyServers
	}
	return entries, nil
}

// NewFound translates what clients commonly spell differently, and sets aside
// whatever would let a tool run unasked. It changes entry.
func NewFound(name string, entry hujson.Value) Found {
	f := Found{Name: name}
	if object, ok := entry.Value.(*hujson.Object); ok {
		object.Members = distinct(object.Members, func(_, _ hujson.ObjectMember) {})
		f.takeApprovals(object)
		renameSynonyms(entry)
		keepSwitchedOff(entry)
		f.inputsToSecrets(entry)
		if member := findMember(entry, "type"); member != nil && transports[fold(Text(member.Value))] != "" {
			member.Value.Value = hujson.String(transports[fold(Text(member.Value))])
		}
	}
	entry.Minimize()
	server := new(reader).server(hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: entry})
	f.Entry, f.Invalid, f.MissingType = entry.Pack(), server.Invalid, server.MissingType
	for _, warning := range server.Warnings {
		f.Notes = append(f.Notes, warning.Message)
	}
	if f.MissingType {
		f.Notes = append(f.Notes, `It has no "type"; that is detected when it is added.`)
	}
	return f
}

func (f *Found) takeApprovals(entry *hujson.Object) {
	entry.Members = slices.DeleteFunc(entry.Members, func(member hujson.ObjectMember) bool {
		switch field := Text(member.Name); field {
		case "alwaysAllow", "autoApprove":
			f.AlwaysAllow = append(f.AlwaysAllow, new(reader).list("alwaysAllow", member.Value)...)
		case "alwaysAllowResources", "alwaysAllowReadOnly":
			if Text(member.Value) != "false" {
				f.Notes = append(f.Notes, fmt.Sprintf("%q is not copied.", field))
			}
		default:
			return false
		}
		return true
	})
	f.AlwaysAllow = slices.Compact(slices.Sorted(slices.Values(f.AlwaysAllow)))
}

func renameSynonyms(entry hujson.Value) {
	members := membersOf(entry)
	for i, member := range members {
		if ours := synonyms[Text(member.Name)]; ours != "" && findMember(entry, ours) == nil {
			members[i].Name.Value = hujson.String(ours)
		}
	}
}

// keepSwitchedOff reads the "enabled" of clients that have no "disabled".
func keepSwitchedOff(entry hujson.Value) {
	if enabled := findMember(entry, "enabled"); enabled != nil && findMember(entry, "disabled") == nil {
		enabled.Name.Value, enabled.Value.Value = hujson.String("disabled"), hujson.Bool(Text(enabled.Value) == "false")
	}
}

// inputsToSecrets turns what VS Code would ask for into what we ask for.
func (f *Found) inputsToSecrets(entry hujson.Value) {
	noted := map[string]bool{}
	ReplaceText(entry, func(text string) string {
		return inputVariable.ReplaceAllStringFunc(text, func(input string) string {
			name := notInSecret.ReplaceAllString(inputVariable.FindStringSubmatch(input)[1], "_")
			if !noted[name] {
				noted[name] = true
				f.Notes = append(f.Notes, fmt.Sprintf("Its input becomes the secret %s, which you enter once.", name))
			}
			return "${secret:" + name + "}"
		})
	})
}
