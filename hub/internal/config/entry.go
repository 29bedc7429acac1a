// Package config reads and edits the files that list servers, and
// turns an entry into what is needed to launch it. It starts nothing, and knows
// nothing of consent, of precedence between files or of the protocol.
package config

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"roo-mcp-sidecar/hub/internal/jsonc"
)

// The transports.
const (
	Stdio          = "stdio"
	SSE            = "sse"
	StreamableHTTP = "streamable-http"
)

// The values of oauth.grant.
const (
	GrantAuthorizationCode = "authorization_code"
	GrantClientCredentials = "client_credentials"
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
// variables unexpanded. The tags are the one list of fields: the reader, the
// schema, LaunchKey and ConsentDigest all follow them. Stored digests depend on
// the fields' order, and on a new field being left out while it is unset.
type Entry struct {
	Type string `json:"type,omitempty" change:"restart,consent" jsonschema:"enum=stdio,enum=streamable-http,enum=sse" jsonschema_description:"The transport. Required with url; stdio is implied by command."`

	Command string            `json:"command,omitempty" change:"restart,consent" jsonschema_description:"The program to run, without its arguments. No shell is used."`
	Args    []string          `json:"args,omitempty" change:"restart,consent" jsonschema_description:"The command's arguments, one for each item."`
	Env     map[string]string `json:"env,omitempty" change:"restart,consent" jsonschema_description:"Environment variables for the command. Write ${secret:NAME} or ${env:NAME} to keep a key out of this file."`
	EnvFile string            `json:"envFile,omitempty" change:"restart,consent" jsonschema_description:"A file of NAME=value lines for the command. Values in env win."`
	Cwd     string            `json:"cwd,omitempty" change:"restart,consent" jsonschema_description:"The folder that the command starts in. The default is the workspace folder."`

	URL     string            `json:"url,omitempty" change:"restart,consent" jsonschema_description:"The http or https address of a remote server."`
	Headers map[string]string `json:"headers,omitempty" change:"restart,consent" jsonschema_description:"HTTP headers sent with each request. Write ${secret:NAME} or ${env:NAME} to keep a key out of this file."`
	CAFile  string            `json:"caFile,omitempty" change:"restart,consent" jsonschema_description:"A PEM file of certificate authorities to trust besides the system's."`
	OAuth   *OAuth            `json:"oauth,omitempty" change:"restart,consent" jsonschema_description:"Sign-in settings. Most servers need none."`

	ClientCertFile  string `json:"clientCertFile,omitempty" change:"restart,consent" jsonschema_description:"A PEM file with the certificate that identifies you to the server."`
	ClientKeyFile   string `json:"clientKeyFile,omitempty" change:"restart,consent" jsonschema_description:"That certificate's private key, unless it is in the same file."`
	ProtocolVersion string `json:"protocolVersion,omitempty" change:"restart,consent" jsonschema_description:"Speak only this revision of the protocol, such as 2025-06-18."`

	Sandbox            *Sandbox `json:"sandbox,omitempty" change:"restart,consent" jsonschema_description:"Sandbox the command. With true it changes none of your files, reads no credentials and has no network."`
	Shared             Sharing  `json:"shared,omitempty" change:"live,consent" jsonschema_description:"One process serves all clients of a workspace, or with true those of every workspace. Overrides the setting for all servers."`
	Linger             *float64 `json:"linger,omitempty" change:"live" jsonschema:"minimum=0,maximum=604800,default=300" jsonschema_description:"Seconds that a shared server stays after its last caller has gone."`
	MaxConcurrentCalls int      `json:"maxConcurrentCalls,omitempty" change:"live" jsonschema:"minimum=0,maximum=100000" jsonschema_description:"Further calls wait their turn. 0, the default, means no limit."`

	Roots             bool    `json:"roots,omitempty" change:"restart,consent" jsonschema_description:"Tell the server the workspace folders."`
	Disabled          bool    `json:"disabled,omitempty" change:"live" jsonschema_description:"List the server but never start it."`
	Timeout           float64 `json:"timeout,omitempty" change:"live" jsonschema:"minimum=1,maximum=3600,default=60" jsonschema_description:"Seconds that a tool call, resource read or prompt may take."`
	StartTimeout      float64 `json:"startTimeout,omitempty" change:"live" jsonschema:"minimum=1,maximum=3600,default=120" jsonschema_description:"Seconds that the server may take to start and list its tools."`
	IdleTimeout       float64 `json:"idleTimeout,omitempty" change:"live" jsonschema:"minimum=0,maximum=604800" jsonschema_description:"Stop the server after this many seconds without a call. 0, the default, means never."`
	Lazy              *bool   `json:"lazy,omitempty" change:"live" jsonschema_description:"Once its tools are known, start the server only when it is used. Overrides the setting for all servers."`
	MaxOutputChars    int     `json:"maxOutputChars,omitempty" change:"live" jsonschema:"minimum=1,maximum=1000000000,default=50000" jsonschema_description:"A longer result is shortened for the model and saved whole to a file."`
	ValidateArguments *bool   `json:"validateArguments,omitempty" change:"live" jsonschema:"default=true" jsonschema_description:"Check a call's arguments against the tool's schema before sending it."`

	AlwaysAllow          []string `json:"alwaysAllow,omitempty" change:"live,consent" jsonschema_description:"Tools that run without asking. \"*\" covers every tool."`
	DisabledTools        []string `json:"disabledTools,omitempty" change:"live" jsonschema_description:"Tools that are not offered to models and cannot be called."`
	EnabledTools         []string `json:"enabledTools,omitzero" change:"live" jsonschema_description:"If given, only these tools are offered, less those in disabledTools."`
	WatchPaths           []string `json:"watchPaths,omitempty" change:"live" jsonschema_description:"Files or folders whose changes restart the command."`
	AlwaysAllowResources bool     `json:"alwaysAllowResources,omitempty" change:"live,consent" jsonschema_description:"Read the server's resources without asking."`
	AlwaysAllowReadOnly  bool     `json:"alwaysAllowReadOnly,omitempty" change:"live,consent" jsonschema_description:"Run the tools that the server calls read-only without asking."`

	Rules       json.RawMessage `json:"rules,omitempty" change:"live,consent" jsonschema_description:"Allow, ask about or deny calls by their arguments."`
	MaskResults *bool           `json:"maskResults,omitempty" change:"live,consent" jsonschema:"default=true" jsonschema_description:"Mask in the server's results the keys and tokens that it was given."`

	DetectType bool    `json:"detectType,omitempty" change:"live" jsonschema_description:"The type is a guess: ask the server which transport it speaks."`
	Registry   *Origin `json:"registry,omitempty" change:"live" jsonschema_description:"Where in the MCP registry the entry came from, so that it can be updated."`
}

// Origin is the listing that an entry was made from.
type Origin struct {
	Name    string            `json:"name,omitempty" jsonschema_description:"The server's name in the registry."`
	Version string            `json:"version,omitempty" jsonschema_description:"The version that the entry runs."`
	Kind    string            `json:"kind,omitempty" jsonschema_description:"Which of its packages or addresses is used, such as npm."`
	Values  map[string]string `json:"values,omitempty" jsonschema_description:"What you answered to its prompts."`
}

// Offers reports whether the entry's lists leave a tool switched on.
func (e Entry) Offers(tool string) bool {
	return (e.EnabledTools == nil || slices.Contains(e.EnabledTools, tool)) && !slices.Contains(e.DisabledTools, tool)
}

// OAuth overrides what sign-in would find out by itself.
type OAuth struct {
	ClientID          string   `json:"clientId,omitempty" jsonschema_description:"A client that you registered with the issuer."`
	ClientSecret      string   `json:"clientSecret,omitempty" jsonschema_description:"That client's secret, best written as ${secret:NAME}."`
	ClientMetadataURL string   `json:"clientMetadataUrl,omitempty" jsonschema_description:"The https address of a client metadata document that you host."`
	Scopes            []string `json:"scopes,omitempty" jsonschema_description:"Replaces the scopes that the server suggests."`
	CallbackPort      int      `json:"callbackPort,omitempty" jsonschema:"minimum=0,maximum=65535" jsonschema_description:"Fixes the redirect URL at http://127.0.0.1:PORT/callback."`

	RedirectURI         string            `json:"redirectUri,omitempty" jsonschema_description:"The exact loopback redirect URL that your client is registered with."`
	Resource            *bool             `json:"resource,omitempty" jsonschema:"default=true" jsonschema_description:"Set to false for an issuer that refuses the resource parameter."`
	OfflineAccess       *bool             `json:"offlineAccess,omitempty" jsonschema:"default=true" jsonschema_description:"Set to false for an issuer that refuses the offline_access scope."`
	AuthorizationParams map[string]string `json:"authorizationParams,omitempty" jsonschema_description:"Further parameters of the sign-in page's address, such as access_type."`
	MetadataURL         string            `json:"metadataUrl,omitempty" jsonschema_description:"The address of the issuer's metadata, for which you vouch."`
	Grant               string            `json:"grant,omitempty" jsonschema:"enum=authorization_code,enum=client_credentials" jsonschema_description:"With client_credentials, the client's id and secret sign in, and no browser opens."`
	PrivateKeyFile      string            `json:"privateKeyFile,omitempty" jsonschema_description:"A PEM key with which the client proves itself, in place of a secret."`
}

// Display is the entry as JSON that is safe to show: Roo's "config" string.
func (e Entry) Display() string {
	e = e.Masked()
	// Roo's view expects both lists, even when they are empty.
	return string(jsonc.Compact(struct {
		Entry
		AlwaysAllow   []string `json:"alwaysAllow"`
		DisabledTools []string `json:"disabledTools"`
	}{e, append([]string{}, e.AlwaysAllow...), append([]string{}, e.DisabledTools...)}))
}

var (
	plainWord = regexp.MustCompile(`^(?:[\pL\pN_@%+=:,./\\~${}-]|\*\*\*)+$`)
	plainURL  = regexp.MustCompile(`^[!-~]*$`)
)

// Target is the command line or the URL, unexpanded. It is for reading: quotes
// show where each word ends, and control characters cannot reach a terminal.
func (e Entry) Target() string {
	if e.Command == "" {
		return quoteUnless(plainURL, e.URL)
	}
	return CommandLine(append([]string{e.Command}, e.Args...))
}

// CommandLine shows a command and its arguments, as [Entry.Target] does.
func CommandLine(words []string) string {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, QuoteWord(word))
	}
	return strings.Join(quoted, " ")
}

// QuoteWord shows a word of a command line, in quotes if it needs them.
func QuoteWord(word string) string { return quoteUnless(plainWord, word) }

func quoteUnless(plain *regexp.Regexp, word string) string {
	if plain.MatchString(word) {
		return word
	}
	return strconv.Quote(word)
}
