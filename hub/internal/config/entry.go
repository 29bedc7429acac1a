// Package config reads, edits and watches the files that list servers, and
// turns an entry into what is needed to launch it. It starts nothing, and knows
// nothing of consent, of precedence between files or of the protocol.
package config

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// The transports.
const (
	Stdio          = "stdio"
	SSE            = "sse"
	StreamableHTTP = "streamable-http"
)

// The range of an entry's timeouts, in seconds.
const (
	MinTimeout = 1
	MaxTimeout = 3600
)

const (
	defaultTimeout        = 60
	defaultStartTimeout   = 120
	defaultMaxOutputChars = 50_000
)

// Entry is one server as its file describes it, with defaults filled in and
// variables unexpanded. The tags are the one list of fields: the reader and the
// schema both follow them.
type Entry struct {
	Type string `json:"type,omitempty" jsonschema:"enum=stdio,enum=streamable-http,enum=sse" jsonschema_description:"The transport. Required with url; stdio is implied by command."`

	Command string            `json:"command,omitempty" jsonschema_description:"The program to run, without its arguments. No shell is used."`
	Args    []string          `json:"args,omitempty" jsonschema_description:"The command's arguments, one for each item."`
	Env     map[string]string `json:"env,omitempty" jsonschema_description:"Environment variables for the command. Write ${secret:NAME} or ${env:NAME} to keep a key out of this file."`
	EnvFile string            `json:"envFile,omitempty" jsonschema_description:"A file of NAME=value lines for the command. Values in env win."`
	Cwd     string            `json:"cwd,omitempty" jsonschema_description:"The folder that the command starts in. The default is the workspace folder."`

	URL     string            `json:"url,omitempty" jsonschema_description:"The http or https address of a remote server."`
	Headers map[string]string `json:"headers,omitempty" jsonschema_description:"HTTP headers sent with each request. Write ${secret:NAME} or ${env:NAME} to keep a key out of this file."`
	CAFile  string            `json:"caFile,omitempty" jsonschema_description:"A PEM file of certificate authorities to trust besides the system's."`
	OAuth   *OAuth            `json:"oauth,omitempty" jsonschema_description:"Sign-in settings. Most servers need none."`

	Roots             bool    `json:"roots,omitempty" jsonschema_description:"Tell the server the workspace folders."`
	Disabled          bool    `json:"disabled,omitempty" jsonschema_description:"List the server but never start it."`
	Timeout           float64 `json:"timeout,omitempty" jsonschema:"minimum=1,maximum=3600,default=60" jsonschema_description:"Seconds that a tool call, resource read or prompt may take."`
	StartTimeout      float64 `json:"startTimeout,omitempty" jsonschema:"minimum=1,maximum=3600,default=120" jsonschema_description:"Seconds that the server may take to start and list its tools."`
	IdleTimeout       float64 `json:"idleTimeout,omitempty" jsonschema:"minimum=0,maximum=604800" jsonschema_description:"Stop the server after this many seconds without a call. 0, the default, means never."`
	Lazy              *bool   `json:"lazy,omitempty" jsonschema_description:"Once its tools are known, start the server only when it is used. Overrides the setting for all servers."`
	MaxOutputChars    int     `json:"maxOutputChars,omitempty" jsonschema:"minimum=1,maximum=1000000000,default=50000" jsonschema_description:"A longer result is shortened for the model and saved whole to a file."`
	ValidateArguments *bool   `json:"validateArguments,omitempty" jsonschema:"default=true" jsonschema_description:"Check a call's arguments against the tool's schema before sending it."`

	AlwaysAllow          []string `json:"alwaysAllow,omitempty" jsonschema_description:"Tools that run without asking. \"*\" covers every tool."`
	DisabledTools        []string `json:"disabledTools,omitempty" jsonschema_description:"Tools that are not offered to models and cannot be called."`
	WatchPaths           []string `json:"watchPaths,omitempty" jsonschema_description:"Files or folders whose changes restart the command."`
	AlwaysAllowResources bool     `json:"alwaysAllowResources,omitempty" jsonschema_description:"Read the server's resources without asking."`
	AlwaysAllowReadOnly  bool     `json:"alwaysAllowReadOnly,omitempty" jsonschema_description:"Run the tools that the server calls read-only without asking."`
}

// OAuth overrides what sign-in would find out by itself.
type OAuth struct {
	ClientID          string   `json:"clientId,omitempty" jsonschema_description:"A client that you registered with the issuer."`
	ClientSecret      string   `json:"clientSecret,omitempty" jsonschema_description:"That client's secret, best written as ${secret:NAME}."`
	ClientMetadataURL string   `json:"clientMetadataUrl,omitempty" jsonschema_description:"The https address of a client metadata document that you host."`
	Scopes            []string `json:"scopes,omitempty" jsonschema_description:"Replaces the scopes that the server suggests."`
	CallbackPort      int      `json:"callbackPort,omitempty" jsonschema:"minimum=0,maximum=65535" jsonschema_description:"Fixes the redirect URL at http://127.0.0.1:PORT/callback."`
}

// LaunchKey differs between two entries exactly when they are launched
// differently. It is a digest, so it holds none of their values.
func (e Entry) LaunchKey() string {
	sum := sha256.Sum256(compact(Entry{
		Type: e.Type, Command: e.Command, Args: e.Args, Env: e.Env, EnvFile: e.EnvFile, Cwd: e.Cwd,
		URL: e.URL, Headers: e.Headers, CAFile: e.CAFile, OAuth: e.OAuth, Roots: e.Roots,
	}))
	return hex.EncodeToString(sum[:])
}

// Display is the entry as JSON that is safe to show: Roo's "config" string.
func (e Entry) Display() string {
	e.Env, e.Headers = maskLiterals(e.Env), maskLiterals(e.Headers)
	if e.OAuth != nil {
		oauth := *e.OAuth
		oauth.ClientSecret = maskLiteral("clientSecret", oauth.ClientSecret)
		e.OAuth = &oauth
	}
	// Roo's view expects both lists, even when they are empty.
	return string(compact(struct {
		Entry
		AlwaysAllow   []string `json:"alwaysAllow"`
		DisabledTools []string `json:"disabledTools"`
	}{e, append([]string{}, e.AlwaysAllow...), append([]string{}, e.DisabledTools...)}))
}

var (
	plainWord = regexp.MustCompile(`^[\pL\pN_@%+=:,./\\~${}-]+$`)
	plainURL  = regexp.MustCompile(`^[!-~]*$`)
)

// Target is the command line or the URL, unexpanded. It is for reading: quotes
// show where each word ends, and control characters cannot reach a terminal.
func (e Entry) Target() string {
	if e.Command == "" {
		return quoteUnless(plainURL, e.URL)
	}
	words := []string{quoteUnless(plainWord, e.Command)}
	for _, arg := range e.Args {
		words = append(words, quoteUnless(plainWord, arg))
	}
	return strings.Join(words, " ")
}

func quoteUnless(plain *regexp.Regexp, word string) string {
	if plain.MatchString(word) {
		return word
	}
	return strconv.Quote(word)
}

// marshal leaves <, > and & as they are, since people read the result.
func marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}

// compact is for this package's own types, which always encode.
func compact(value any) []byte {
	text, _ := marshal(value)
	return text
}
