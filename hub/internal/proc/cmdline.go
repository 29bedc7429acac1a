package proc

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
)

const maxCmdLine = 8191 // the most that cmd.exe reads

// scriptCommandLine returns the command line on which cmd.exe runs a script,
// such as npx.cmd, so that the program behind it receives args unchanged.
//
// Quotes are used instead of carets because they also survive the second parse
// that a script's %* causes. The switches turn off AutoRun commands and !name!
// expansion, and turn on the substring syntax that quoteForCmd needs.
func scriptCommandLine(script string, args []string) (string, error) {
	words := make([]string, 0, 1+len(args))
	for _, word := range append([]string{script}, args...) {
		if strings.ContainsAny(word, "\r\n\x00") {
			return "", errors.New(`cmd.exe cannot pass a line break to a script: ` +
				`remove it from "args", or pass the value in "env"`)
		}
		words = append(words, quoteForCmd(word))
	}
	line := `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(words, " ") + `"`
	if n := len(utf16.Encode([]rune(line))); n > maxCmdLine {
		return "", fmt.Errorf(`the command line has %d characters and cmd.exe takes %d: shorten "args"`, n, maxCmdLine)
	}
	return line, nil
}

func quoteForCmd(word string) string {
	if word != "" && !strings.ContainsFunc(word, needsQuotes) {
		return word
	}
	var b strings.Builder
	b.WriteByte('"')
	backslashes := 0 // they are literal except before a quote, where they must be doubled
	for _, r := range word {
		switch r {
		case '"':
			b.WriteString(strings.Repeat(`\`, backslashes) + `""`)
		case '%':
			// Quotes do not stop %NAME% from expanding. An empty slice of the
			// variable cd after each percent sign does.
			b.WriteString(`%%cd:~,%`)
		default:
			b.WriteRune(r)
		}
		if r == '\\' {
			backslashes++
		} else {
			backslashes = 0
		}
	}
	b.WriteString(strings.Repeat(`\`, backslashes) + `"`)
	return b.String()
}

func needsQuotes(r rune) bool {
	alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !alphanumeric && !strings.ContainsRune(`-_./:@\`, r)
}
