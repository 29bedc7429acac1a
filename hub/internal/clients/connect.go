package clients

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/foreign"
	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/hub/internal/redact"
	"roo-mcp-sidecar/hub/internal/store"
	"roo-mcp-sidecar/hub/internal/textfile"
	"roo-mcp-sidecar/prompt/rawjson"
)

const connectionsFile = "connections.json"

var ownGateway = regexp.MustCompile(`roo-mcp-sidecar\S* (.* )?gateway( |$)`)

// IsGateway reports whether an entry starts our own gateway.
func IsGateway(f foreign.Found) bool { return ownGateway.MatchString(f.Read().Target()) }

// A target is how one client wants a local server written.
type target struct {
	client, section string
	extra           map[string]any
}

var targets = map[string]target{
	"claude-code":    {claudeCode, "mcpServers", map[string]any{"type": "stdio"}},
	"claude-desktop": {claudeDesktop, "mcpServers", nil},
	"cline":          {cline, "mcpServers", nil},
	"codex":          {codex, "mcp_servers", nil},
	"copilot":        {copilot, "mcpServers", map[string]any{"type": "local", "tools": []string{"*"}}},
	"cursor":         {cursor, "mcpServers", nil},
	"gemini":         {gemini, "mcpServers", nil},
	"kilo":           {kiloCode, "mcp", map[string]any{"type": "local"}},
	"opencode":       {opencode, "mcp", map[string]any{"type": "local"}},
	"vscode":         {vsCode, "servers", map[string]any{"type": "stdio"}},
	"windsurf":       {windsurf, "mcpServers", nil},
	"zed":            {zed, "context_servers", nil},
}

// UsualApproval has each call asked about once: by the client, if it does so by
// itself, and else in an editor window.
func UsualApproval(client string) string {
	if client == "opencode" || client == "kilo" {
		return "editor"
	}
	return "client"
}

// Connectable lists the clients that [NewConnection] takes.
func Connectable() []string { return slices.Sorted(maps.Keys(targets)) }

// A Connection is the gateway's entry in a client's own file.
type Connection struct {
	Client, Path string

	target  target
	name    string
	command []string // nil takes the entry out
	state   *store.Dir
}

// A receipt lets a file that nobody has touched since be put back byte for byte.
type receipt struct {
	Backup string `json:"backup"` // empty if there was no file
	Result string `json:"result"` // a digest of what was written
}

// NewConnection changes nothing yet. A nil command undoes a connection.
func NewConnection(state *store.Dir, client, name string, command []string) (*Connection, error) {
	t, known := targets[client]
	if !known {
		return nil, fmt.Errorf("unknown client %q: use one of %s", client, strings.Join(Connectable(), ", "))
	}
	files := slices.DeleteFunc(userFiles(t.client), func(file string) bool {
		return t.client == vsCode && !strings.HasSuffix(file, filepath.Join("User", "mcp.json"))
	})
	if len(files) == 0 {
		return nil, fmt.Errorf("%s's config cannot be found without a home folder", t.client)
	}
	existing := slices.IndexFunc(files, func(file string) bool {
		_, err := os.Stat(file)
		return err == nil
	})
	return &Connection{Client: t.client, Path: files[max(0, existing)], target: t, name: name, command: command, state: state}, nil
}

// Diff shows what Apply would change, with keys masked. It is empty if nothing would.
func (c *Connection) Diff() (string, error) {
	before, err := jsonc.ReadText(c.Path)
	var after []byte
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		after, err = c.change(before)
	}
	if err != nil {
		return "", fmt.Errorf("%s cannot be changed: %w", c.Path, err)
	}
	diff, err := udiff.ToUnified(c.Path, c.Path, string(before), udiff.Lines(string(before), string(after)), 1)
	return redact.MaskKeys(diff), err
}

// Apply changes the file as it is now, and returns where its backup is.
func (c *Connection) Apply(ctx context.Context) (backup string, err error) {
	var before, after []byte
	backup, err = textfile.Rewrite(ctx, c.state, c.Path, func(text []byte) (_ []byte, err error) {
		before = text
		after, err = c.change(text)
		return after, err
	})
	if err != nil {
		return "", fmt.Errorf("%s was not changed: %w", c.Path, err)
	}
	return backup, store.Update(ctx, c.state, connectionsFile, func(receipts *map[string]receipt) error {
		if *receipts == nil {
			*receipts = map[string]receipt{}
		}
		next := receipt{backup, digest(after)}
		if last := (*receipts)[c.key()]; last.Result == digest(before) {
			next.Backup = last.Backup
		} else if found, _ := c.present(before); found != nil {
			next = receipt{} // the backup holds an earlier gateway, and would undo nothing
		}
		if (*receipts)[c.key()] = next; c.command == nil {
			delete(*receipts, c.key())
		}
		return nil
	})
}

func (c *Connection) key() string { return c.name + " in " + c.Path }

func digest(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

func (c *Connection) isTOML() bool { return c.target.client == codex }

// present returns the entry of our name, if text has one.
func (c *Connection) present(text []byte) (*foreign.Found, error) {
	parse := jsonc.ParseTree
	if c.isTOML() {
		parse = parseTOML
	}
	root, err := parse(bytes.Clone(text))
	if entry := jsonc.Field(jsonc.Field(root, c.target.section), c.name); err == nil && entry.Value != nil {
		return new(foreign.NewFound(c.name, entry)), nil
	}
	return nil, err
}

func (c *Connection) change(text []byte) ([]byte, error) {
	old, err := c.present(text)
	switch {
	case err != nil:
		return nil, err
	case old != nil && !IsGateway(*old):
		return nil, fmt.Errorf("it has another server named %q: choose a name with --name", c.name)
	case old == nil && c.command == nil, old != nil && slices.Equal(commandOf(*old), c.command):
		return text, nil
	}
	if receipts, _ := store.Read[map[string]receipt](c.state, connectionsFile); c.command == nil && receipts[c.key()].Result == digest(text) {
		if backup := receipts[c.key()].Backup; backup == "" {
			return nil, nil
		} else if original, err := jsonc.ReadText(backup); err == nil {
			return append([]byte{}, original...), nil
		}
	}
	edit := c.editJSON
	if c.isTOML() {
		edit = c.editTOML
	}
	if text, err = edit(text, old != nil); err != nil {
		return nil, err
	}
	if now, err := c.present(text); err != nil || (now == nil) != (c.command == nil) {
		return nil, fmt.Errorf("its %s are not laid out as [%[1]s.NAME] tables, so edit it by hand", c.target.section)
	}
	return text, nil
}

func commandOf(f foreign.Found) []string {
	entry := f.Read()
	return append([]string{entry.Command}, entry.Args...)
}

// launch is the fields that say what runs.
func (c *Connection) launch() map[string]any {
	if c.target.section == "mcp" {
		return map[string]any{"command": c.command}
	}
	return map[string]any{"command": c.command[0], "args": c.command[1:]}
}

// editJSON keeps what the user has added to an entry that is there already.
func (c *Connection) editJSON(text []byte, exists bool) ([]byte, error) {
	doc, err := config.OpenSection(c.Path, text, c.target.section)
	switch {
	case err != nil:
		return nil, err
	case c.command == nil:
		err = doc.Remove(c.name)
	case exists:
		for field, value := range c.launch() {
			err = errors.Join(err, doc.Set(c.name, field, value))
		}
	default:
		entry := c.launch()
		maps.Copy(entry, c.target.extra)
		err = doc.Add(c.name, rawjson.MustMarshal(entry))
	}
	return doc.Bytes(), err
}

var (
	tableHeader = regexp.MustCompile(`^\s*\[[^,=]*\]\s*(?:#.*)?\s*$`)
	launchLines = regexp.MustCompile(`(?m)^[ \t]*(?:command[ \t]*=.*|args[ \t]*=\s*\[(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^\]"'])*\].*)\n?`)
)

// editTOML works on lines, since no encoder keeps comments. The caller checks the result.
func (c *Connection) editTOML(text []byte, exists bool) ([]byte, error) {
	eol := "\n"
	if bytes.Contains(text, []byte("\r\n")) {
		eol = "\r\n"
	}
	var launch string
	if c.command != nil { // JSON's strings and lists are TOML's too
		launch = fmt.Sprintf("command = %s%sargs = %s%[2]s", rawjson.MustMarshal(c.command[0]), eol, rawjson.MustMarshal(c.command[1:]))
	}
	if !exists {
		if len(text) > 0 {
			text = slices.Concat(text, []byte(eol))
		}
		return fmt.Appendf(text, "[%s.%s]%s%s", c.target.section, c.name, eol, launch), nil
	}
	ours := regexp.MustCompile(`^\s*\[\s*` + c.target.section + `\s*\.\s*["']?` + regexp.QuoteMeta(c.name) + `["']?\s*([.\]])`)
	tables := []string{""}
	for line := range strings.Lines(string(text)) {
		if tableHeader.MatchString(line) {
			tables = append(tables, "")
		}
		tables[len(tables)-1] += line
	}
	for i, table := range tables {
		switch match := ours.FindStringSubmatch(table); {
		case match == nil:
		case c.command == nil: // a comment may be about the next table
			tables[i] = strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(table)), func(line string) bool { return !strings.HasPrefix(line, "#") }), "")
		case match[1] == "]":
			header, body, _ := strings.Cut(table, "\n")
			tables[i] = header + "\n" + launch + launchLines.ReplaceAllString(body, "")
		}
	}
	return []byte(strings.Join(tables, "")), nil
}
