package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// maxIndented bounds what indentation can multiply.
const maxIndented = 1 << 20

// Visible spells out, as JSON would, the characters by which text could hide
// part of itself or drive a terminal. Line breaks and tabs stay.
func Visible(text string) string {
	var shown strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			shown.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&shown, `\u%04x`, unit)
		}
	}
	return shown.String()
}

// FormatArguments lays JSON out for a person, and leaves nothing of it out.
func FormatArguments(args string) string {
	var indented bytes.Buffer
	if len(args) <= maxIndented && json.Indent(&indented, []byte(args), "", "  ") == nil {
		return Visible(breakTexts(indented.String()))
	}
	return Visible(args)
}

// breakTexts starts a new line after each \n in a string, so that a file can be
// read. The escape stays, and the margin shows that the string goes on.
func breakTexts(indented string) string {
	const margin = "\n    │ "
	// An escaped backslash is matched first, so an n after it is left alone.
	return strings.NewReplacer(`\\`, `\\`, `\n`, `\n`+margin).Replace(indented)
}

// String is the whole prompt, for a frontend that has only plain text.
func (q ApprovalRequest) String() string {
	parts := []string{fmt.Sprintf("Call tool %q of server %q?", q.Tool, q.Server), FormatArguments(q.Arguments)}
	switch {
	case q.URI != "":
		parts = []string{fmt.Sprintf("Read resource %q of server %q?", q.URI, q.Server)}
	case q.Cause == CauseCreation: // Details hold the arguments, laid out for reading
		parts = []string{fmt.Sprintf("Create server %q?", q.Server)}
	}
	return strings.TrimSpace(strings.Join(append(parts, q.Reason, Visible(q.Details)), "\n")) + q.ScriptText()
}

// ScriptText is the end of a prompt in plain text, if a script makes the call.
// The margin keeps the script from passing for words of ours.
func (q ApprovalRequest) ScriptText() string {
	if q.Script == "" {
		return ""
	}
	const margin = "\n│ "
	script := Visible(strings.TrimSpace(q.Script))
	return "\nThe call is part of this script:" + margin + strings.ReplaceAll(script, "\n", margin)
}

// Escaped returns the request with [Visible] applied to the text that a server or a model chose.
func (q ApprovalRequest) Escaped() ApprovalRequest {
	texts := []*string{
		&q.Server, &q.Tool, &q.Description, &q.URI, &q.Details, &q.Script, &q.Sandbox, &q.Agent, &q.AgentFolder,
	}
	for _, text := range texts {
		*text = Visible(*text)
	}
	return q
}

// IsRoutine reports whether the prompt is only the usual one, which a client's own approval may stand in for.
func (q ApprovalRequest) IsRoutine() bool {
	return q.Cause == CauseNotAllowed || q.Cause == CauseSwitchedOff
}
