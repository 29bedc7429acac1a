package foreign

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"roo-mcp-sidecar/hub/internal/config"
)

const maxCommandBytes = 64 << 10

// Characters that stand in for those that the shell's parser must not see.
const (
	hiddenBackslash = "\ue000"
	hiddenDollar    = "\ue001"
)

var (
	reveal = strings.NewReplacer(hiddenBackslash, `\`, hiddenDollar, "$")

	continuation    = regexp.MustCompile("[ \t][\\\\^`][ \t]*\n")
	windowsPath     = regexp.MustCompile(`(?:^|[\s"'=])(?:[A-Za-z]:\\|\.{1,2}\\\w|\\\\[\w.-]+\\\w|%\w+%\\)`)
	windowsVariable = regexp.MustCompile(`%([A-Za-z_]\w{2,})%|\$env:(\w+)`)
	// \" within a word is a quote on Windows too. At a word's end it closes a folder's name.
	windowsBackslash = regexp.MustCompile(`\\"\S|\\`)
	// Nobody escapes a letter, so outside quotes build\index.js keeps its backslash.
	bareEscape   = regexp.MustCompile(`\\([^\pL\pN])`)
	quotedEscape = regexp.MustCompile("\\\\([$`\"\\\\])")
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

	errNoCommand = errors.New("give a command line, a URL or a server's JSON")
	errNoShell   = errors.New(
		"no shell runs the command, so ; & | < and > must be in quotes: for a pipeline, use sh -c")
)

// parseCommandLine reads what a shell would run, with its variables turned into ours.
func parseCommandLine(line string, onWindows bool) (config.Entry, error) {
	if len(line) > maxCommandBytes {
		return config.Entry{}, fmt.Errorf("the command is longer than the limit of %d KB", maxCommandBytes>>10)
	}
	line = continuation.ReplaceAllString(strings.ReplaceAll(strings.TrimPrefix(line, "$ "), "\r\n", "\n"), " ")
	if onWindows || windowsPath.MatchString(line) {
		line = windowsBackslash.ReplaceAllStringFunc(line, func(s string) string {
			if s == `\` {
				return hiddenBackslash
			}
			return s
		})
		line = windowsVariable.ReplaceAllString(line, "$${env:$1$2}")
	}
	for _, ours := range []*regexp.Regexp{config.VariablePattern, inputVariable} {
		line = ours.ReplaceAllStringFunc(line, func(written string) string { return hiddenDollar + written[1:] })
	}
	script, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	switch {
	case err != nil:
		return config.Entry{}, errors.New("the command has an unclosed quote, or a bracket outside quotes")
	case len(script.Stmts) == 0:
		return config.Entry{}, errNoCommand
	case len(script.Stmts) > 1 && !script.Stmts[0].Semicolon.IsValid():
		return config.Entry{}, errors.New(`give one command; to continue it on another line, end the line with \`)
	}
	statement := script.Stmts[0]
	call, simple := statement.Cmd.(*syntax.CallExpr)
	if !simple || len(script.Stmts) > 1 || statement.Background || statement.Negated || len(statement.Redirs) > 0 {
		return config.Entry{}, errNoShell
	}
	r := wordReader{line: line}
	entry := config.Entry{Env: map[string]string{}}
	for _, assignment := range call.Assigns {
		entry.Env[assignment.Name.Value] = r.word(assignment.Value)
	}
	var words []string
	for _, word := range call.Args {
		words = append(words, r.word(word))
	}
	if len(words) == 0 || words[0] == "" {
		return config.Entry{}, errNoCommand
	}
	entry.Command, entry.Args = words[0], words[1:]
	return entry, r.err
}

type wordReader struct {
	line string
	err  error
}

func (r *wordReader) word(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	return reveal.Replace(r.parts(word.Parts, bareEscape))
}

func (r *wordReader) parts(parts []syntax.WordPart, escape *regexp.Regexp) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(escape.ReplaceAllString(part.Value, "$1"))
		case *syntax.SglQuoted:
			value, _ := expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{part}}) // reads $'…' too
			text.WriteString(value)
		case *syntax.DblQuoted:
			text.WriteString(r.parts(part.Parts, quotedEscape))
		default:
			text.WriteString(r.variable(part))
		}
	}
	return text.String()
}

func (r *wordReader) variable(part syntax.WordPart) string {
	written := r.line[part.Pos().Offset():part.End().Offset()]
	name, fallback, hasFallback := strings.Cut(strings.Trim(written, "${}"), ":-")
	switch {
	case name == "PWD" || written == "$(pwd)" || written == "`pwd`":
		return "${workspaceFolder}"
	case name == "HOME":
		return "${userHome}"
	case variableName.MatchString(name) && !hasFallback:
		return "${env:" + name + "}"
	case variableName.MatchString(name) && !strings.ContainsAny(fallback, "${}`"):
		return "${env:" + name + ":-" + strings.Trim(fallback, `"'`) + "}"
	}
	r.err = fmt.Errorf("no shell runs the command, so %.40s cannot be worked out: "+
		"write its value, or put it in single quotes", reveal.Replace(written))
	return ""
}
