package config

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"

	"github.com/tailscale/hujson"

	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/hub/internal/rules"
	"roo-mcp-sidecar/hub/internal/textfile"
)

const (
	// ServersKey is the top-level key under which new entries are written.
	ServersKey = "mcpServers"
	// MaxServers is how many servers a file may have.
	MaxServers = 1000

	maxWarnings = 20 // of one entry, and of one file
)

var (
	// SectionKeys are the top-level keys that hold entries.
	SectionKeys = []string{ServersKey, "servers"}
	// ErrTooManyServers is the error for a file with more than [MaxServers].
	ErrTooManyServers = errors.New("it has more than the limit of 1,000 servers")
)

// Problem is an error in a file, with its place.
type Problem = textfile.Problem

// File is a config file as it was read.
type File struct {
	Path     string
	Exists   bool
	Servers  []Server // in file order
	Problem  *Problem // why it cannot be read; there are no Servers then
	Warnings []Problem

	Rules          []rules.Rule // those at its top and those of its entries, in file order
	AllowedServers []string     // nil allows all
}

// Server is a named entry.
type Server struct {
	Name        string
	Line        int
	Entry       Entry  // as far as it could be read
	Invalid     string // what is wrong with it, and the fix
	MissingType bool   // its only problem is a url without a type
	Guarded     bool   // it has a restriction, or was meant to
	// OnlyRestricts says that it is no server, but a valid restriction of the one of its name.
	OnlyRestricts bool
	Warnings      []Problem

	rules []rules.Rule
}

// Load reads a file. One that does not exist has no servers and no problem.
func Load(path string) File {
	file, _ := load(path)
	return file
}

func load(path string) (File, *Document) {
	raw, err := textfile.ReadBytes(path)
	missing := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	if err != nil && !missing {
		problem := &Problem{Path: path, Message: "cannot be read: " + err.Error()}
		return File{Path: path, Exists: true, Problem: problem}, nil
	}
	file, doc := parse(path, raw)
	file.Exists = !missing
	return file, doc
}

// Parse reads a file's content.
func Parse(path string, content []byte) File {
	file, _ := parse(path, content)
	return file
}

// parse returns no document for a file with a problem.
func parse(path string, raw []byte) (File, *Document) {
	file := File{Path: path, Exists: true}
	text, problem := textfile.Decode(raw)
	var root hujson.Value
	if problem == nil {
		root, problem = jsonc.Parse(text)
	}
	if problem == nil {
		problem = file.readServers(text, root)
	}
	if problem != nil {
		problem.Path = path
		return File{Path: path, Exists: true, Problem: problem}, nil
	}
	return file, newDocument(path, raw, text, root)
}

func (f *File) readServers(text []byte, root hujson.Value) *Problem {
	if root.Value != nil && jsonc.Kind(root) != '{' {
		return textfile.ProblemAt(text, root.StartOffset, `the file must be an object: {"mcpServers": {…}}`)
	}
	r := reader{path: f.Path, lineEnds: lineEndsOf(text)}
	var entries []hujson.ObjectMember
	for _, member := range jsonc.Members(root) {
		switch key := jsonc.Text(member.Name); {
		case slices.Contains(SectionKeys, key):
			if kind := jsonc.Kind(member.Value); kind != '{' && kind != 'n' {
				message := fmt.Sprintf(`%q must be an object of servers by name: {"name": {"command": …}}`, key)
				return textfile.ProblemAt(text, member.Value.StartOffset, message)
			}
			entries = append(entries, jsonc.Members(member.Value)...)
		case LooksLikeEntry(member.Value):
			r.warn(member.Name, "%.60q looks like a server, and is ignored here: move it into %q", key, ServersKey)
		case key == "mcp" || likely(key, SectionKeys) != "":
			r.warn(member.Name, "%.60q is ignored: did you mean %q?", key, ServersKey)
		default:
			if err := f.readPolicy(&r, root, member); err != nil {
				return textfile.ProblemAt(text, member.Name.StartOffset, err.Error())
			}
		}
	}
	lostGuards := map[string]int{} // the line of an ignored entry that restricts
	entries = jsonc.Distinct(entries, func(earlier, later hujson.ObjectMember) {
		name, line := jsonc.Text(later.Name), r.line(earlier.Name)
		if isGuarded(earlier.Value) {
			lostGuards[name] = line
		}
		const format = "duplicate server name %.60q: this entry is used, and the one on line %d is ignored"
		r.warn(later.Name, format, name, line)
	})
	if len(entries) > MaxServers {
		return textfile.ProblemAt(text, entries[MaxServers].Name.StartOffset, ErrTooManyServers.Error())
	}
	for _, member := range entries {
		s := r.server(member)
		if line := lostGuards[s.Name]; line > 0 {
			s.Guarded, s.OnlyRestricts, s.MissingType = true, false, false
			const format = "The name is also on line %d, whose restrictions would be lost: join the entries."
			s.Invalid = fmt.Sprintf(format, line)
		}
		f.Servers, f.Rules = append(f.Servers, s), append(f.Rules, s.rules...)
	}
	slices.SortStableFunc(f.Rules, func(a, b rules.Rule) int { return a.Line - b.Line })
	f.Warnings = r.warnings
	return nil
}

// LooksLikeEntry reports whether v has a command or a URL.
func LooksLikeEntry(v hujson.Value) bool {
	return jsonc.Kind(jsonc.Field(v, "command")) == '"' || jsonc.Kind(jsonc.Field(v, "url")) == '"'
}

func lineEndsOf(text []byte) (offsets []int) {
	for offset, c := range text {
		if c == '\n' {
			offsets = append(offsets, offset)
		}
	}
	return offsets
}

// A reader collects what is wrong with one file or one entry.
type reader struct {
	path     string
	lineEnds []int
	warnings []Problem
	problem  string
}

func (r *reader) line(v hujson.Value) int {
	before, _ := slices.BinarySearch(r.lineEnds, v.StartOffset)
	return before + 1
}

func (r *reader) warn(at hujson.Value, format string, args ...any) {
	if len(r.warnings) < maxWarnings {
		r.warnings = append(r.warnings, Problem{Path: r.path, Line: r.line(at), Message: fmt.Sprintf(format, args...)})
	}
}

// refuse keeps the first problem, since later ones often follow from it.
func (r *reader) refuse(format string, args ...any) {
	if r.problem == "" {
		r.problem = fmt.Sprintf(format, args...)
	}
}

// ReadEntry takes what it can of the fields, and checks nothing.
func ReadEntry(tree hujson.Value) (entry Entry) {
	new(reader).readFields("", tree, &entry)
	return entry
}

// ReadServer reads and checks one entry that stands in no file of ours.
func ReadServer(name string, entry hujson.Value) Server {
	return new(reader).server(hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: entry})
}
