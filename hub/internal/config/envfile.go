package config

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/joho/godotenv"

	"roo-mcp-sidecar/hub/internal/textfile"
)

var (
	quotedPath = regexp.MustCompile(`(?m)=[ \t]*["'](?:[A-Za-z]:|\.{1,2}|\\\\[\w.-]+)\\(?:[^\\\n].*)?$`)
	backslash  = regexp.MustCompile(`\\.`)
	unprotect  = strings.NewReplacer("\x00d", "$", "\x00b", `\`, "\x00e", "")
)

// protect hides from godotenv what it would corrupt. It expands $NAME, which cuts
// a password short and lets a few lines double a value without end, and it drops
// backslashes. Decoded text has no NUL, so that can mark the stand-ins.
func protect(text string) string {
	hideBackslashes := func(path string) string { return strings.ReplaceAll(path, `\`, "\x00b") }
	text = quotedPath.ReplaceAllStringFunc(text, hideBackslashes)
	text = backslash.ReplaceAllStringFunc(text, func(pair string) string {
		if strings.ContainsAny(pair[1:], `nr"'$\`) {
			return pair
		}
		return "\x00b" + pair[1:]
	})
	// It also trims an escaped quote that stands next to the closing one.
	return strings.NewReplacer("$", "\x00d", `\""`, "\\\"\x00e\"").Replace(text)
}

func readEnvFile(path string) (map[string]string, error) {
	raw, err := textfile.ReadBytes(path)
	if err != nil {
		return nil, err
	}
	decoded, problem := textfile.Decode(raw)
	if problem != nil {
		return nil, problem
	}
	text := protect(string(decoded)) + "\n"
	env, err := godotenv.Unmarshal(text)
	if err != nil {
		return nil, explainEnvFile(text, err)
	}
	for name, value := range env {
		env[name] = unprotect.Replace(value)
	}
	delete(env, "")
	return env, nil
}

// explainEnvFile replaces godotenv's message, which quotes the file's secrets.
func explainEnvFile(text string, err error) error {
	if value, ok := strings.CutPrefix(err.Error(), "unterminated quoted value "); ok {
		before := text[:max(0, strings.LastIndex(text, value))]
		return fmt.Errorf("line %d lacks a closing quote", 1+strings.Count(before, "\n"))
	}
	_, quoted, _ := strings.Cut(err.Error(), " near ")
	if rest, err := strconv.Unquote(quoted); err == nil {
		return fmt.Errorf("line %d is not NAME=value", 1+strings.Count(text, "\n")-strings.Count(rest, "\n"))
	}
	return errors.New("a line is not NAME=value")
}
