// Package script describes how the fake server behaves. A test passes a Script,
// as JSON, in the server's first argument.
package script

import "encoding/json"

// Modern is the first protocol revision without a handshake.
const Modern = "2026-07-28"

// Script is one fake server. The zero value is a well-behaved 2025-11-25 server
// with the standard tools:
//
//	echo      returns its arguments, byte for byte
//	raw       returns {result} as its whole result
//	env       returns its environment, folder and arguments as JSON
//	big       returns {bytes} bytes of text
//	hang      never answers
//	wait      answers once the file {path} exists
//	progress  reports {count} times, {everyMs} apart; -1 never ends
//	crash     writes {stderr} and exits with code 7
//	relist    announces that the lists have changed
//	touch     announces that the resource {uri} has changed
//	flood     writes {count} lines to stderr and as many notifications
//	elicit    asks the user {params} and returns the answer
//	roots     returns the client's roots
//
// Given in Tools, "freeze" has it read nothing more until the file {path} exists,
// and "announce" sends the notification {path}.
type Script struct {
	Protocol   string          `json:"protocol,omitempty"`
	Greeting   json.RawMessage `json:"greeting,omitempty"`   // the result of initialize, in place of a sound one
	OnDiscover string          `json:"onDiscover,omitempty"` // for an old server: "ignore" or "exit"; by default an error

	Tools        []json.RawMessage `json:"tools,omitempty"`     // in place of the standard ones; other names act as echo
	ToolsFile    string            `json:"toolsFile,omitempty"` // {"tools": [...]}, read for each list
	Resources    bool              `json:"resources,omitempty"` // offer a resource, a template and a prompt
	Instructions string            `json:"instructions,omitempty"`
	PageSize     int               `json:"pageSize,omitempty"`
	RepeatCursor bool              `json:"repeatCursor,omitempty"` // the last page points at itself

	AnnounceOnList bool   `json:"announceOnList,omitempty"` // announce a change with each list of tools
	TTLMs          int    `json:"ttlMs,omitempty"`          // of that list
	IgnoreFile     string `json:"ignoreFile,omitempty"`     // names the methods that get no answer, read for each
	// ListsOnly is "legacy" for a modern server that also takes the handshake and lists
	// tools only after it, or "plain" for one that a subscriptions/listen blocks permanently.
	ListsOnly string `json:"listsOnly,omitempty"`

	StartDelayMs int    `json:"startDelayMs,omitempty"`
	StartAfter   string `json:"startAfter,omitempty"` // read nothing until this file exists
	Stdout       string `json:"stdout,omitempty"`     // noise at start
	Stderr       string `json:"stderr,omitempty"`     // at start, with $VARIABLES expanded
	ExitAtStart  int    `json:"exitAtStart,omitempty"`
	ExitIfExists string `json:"exitIfExists,omitempty"` // exit at start if this file exists
	Stubborn     bool   `json:"stubborn,omitempty"`     // ignore TERM and the end of stdin
	Grandchild   bool   `json:"grandchild,omitempty"`   // start a stubborn child that holds the pipes

	Journal string `json:"journal,omitempty"` // file that gets one Event a line
}

// Event is something that the server saw.
type Event struct {
	Pid    int             `json:"pid"`
	Method string          `json:"method"` // an MCP method, "start", "grandchild" or "flooded"
	Params json.RawMessage `json:"params,omitempty"`
}
