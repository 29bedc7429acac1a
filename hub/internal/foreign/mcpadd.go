package foreign

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"roo-mcp-sidecar/hub/internal/config"
)

// isMCPAdd recognises the command with which a README adds a server to another client, such as `claude mcp add`.
func isMCPAdd(e config.Entry) bool {
	return slices.Contains([]string{"claude", "codex", "gemini"}, filepath.Base(e.Command)) &&
		len(e.Args) > 2 && e.Args[0] == "mcp" && strings.HasPrefix(e.Args[1], "add")
}

// parseMCPAdd returns the server that such a command would add.
func parseMCPAdd(command config.Entry) (name string, entry config.Entry, err error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringP("scope", "s", "", "")
	flags.StringVarP(&entry.Type, "transport", "t", "", "")
	flags.StringVar(&entry.URL, "url", "", "")
	env, headers := flags.StringArrayP("env", "e", nil, ""), flags.StringArrayP("header", "H", nil, "")
	if err := flags.Parse(command.Args[2:]); err != nil {
		return "", entry, fmt.Errorf("%w: put -- before the server's own command, or paste only that", err)
	}
	words := flags.Args()
	switch {
	case command.Args[1] != "add" || len(words) == 0 || len(words) == 1 && entry.URL == "":
		return "", entry, errors.New("paste only the server's command, URL or JSON")
	case len(words) == 2 && startsURL.MatchString(words[1]):
		entry.URL = words[1]
	case len(words) > 1:
		entry.Command, entry.Args = words[1], words[2:]
	}
	table := func(pairs []string, separator string) map[string]string {
		values := map[string]string{}
		for _, pair := range pairs {
			key, value, _ := strings.Cut(pair, separator)
			values[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
		return values
	}
	entry.Env, entry.Headers = table(*env, "="), table(*headers, ":")
	return words[0], entry, nil
}
