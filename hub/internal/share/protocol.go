// Package share runs the shared servers of a state folder in one daemon, and
// connects clients to it. The daemon holds sessions and nothing else: restarts,
// config and approval stay with each client. Private servers do not pass through it.
package share

import (
	"encoding/json"
	"time"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/server"
)

// The protocol is JSON-RPC. A connection holds one session, so that its end says
// all that a killed process cannot. Only clients of the daemon's own release use
// it, except for list and stop, whose shapes must stay as they are.
const (
	// Requests to the daemon.
	methodAttach  = "attach"  // Attach
	methodRequest = "request" // request, to reply
	methodRelease = "release" // Release
	methodList    = "list"    // to []Running
	methodStop    = "stop"    // Selector, to []Running
	// Requests to a client.
	methodElicit  = "elicit"  // event, to reply
	methodConfirm = "confirm" // event, to bool
	// Notifications.
	methodOptions = "options" // Options
	methodEvent   = "event"   // event

	methodPing   = "ping"
	methodCancel = "$/cancelRequest"
)

// Attach asks for a session. Requests with the same key get the same one.
type Attach struct {
	Key string
	// Entry identifies the config entry, Folder the workspace that it was read for, and
	// Revision its present launch. A session gives way to one of a later revision.
	Entry, Folder, Revision string
	Spec                    server.Spec
	Options                 Options
}

// Options are what one client asks of a session.
type Options struct {
	server.Options
	Linger time.Duration // how long the session stays after this client has gone
	Watch  []string      // paths whose change makes the running code out of date
}

// Release says why a client lets go.
type Release int

// The reasons for a release.
const (
	Linger   Release = iota // the client has gone, and may come back
	Unused                  // the client asks for no lingering
	Outdated                // the entry has changed, so the session ends with its last client
	Restart                 // the session ends now, and its other clients start another
)

// A Selector picks sessions to stop. The zero value picks all.
type Selector struct {
	Name    string `json:",omitempty"`
	Entry   string `json:",omitempty"` // picks that entry's sessions which have no client
	Restart bool   `json:",omitempty"` // their clients start them again at once
}

// Running is a server in a daemon.
type Running struct {
	Name    string `json:"name"`
	Pid     int    `json:"pid"` // 0 while it has no process that answers
	Clients int    `json:"clients"`
	State   string `json:"state"`
	Folder  string `json:"folder"` // that it runs in, which tells namesakes apart
}

// A request has a number, by which events refer to it.
type request struct {
	Number uint64
	server.Request
}

// A reply holds JSON as []byte, since jsonrpc2 would reorder its keys.
type reply struct {
	Payload []byte        `json:",omitempty"`
	Err     *server.Error `json:",omitempty"`
}

func newReply(payload []byte, err error) reply {
	if err != nil {
		return reply{Err: &server.Error{Message: err.Error(), Kind: server.KindOf(err)}}
	}
	return reply{Payload: payload}
}

func (r reply) unpack() (json.RawMessage, error) {
	if r.Err != nil {
		return nil, r.Err
	}
	return r.Payload, nil
}

// An event is something that the daemon tells or asks a client.
type event struct {
	Request  uint64         `json:",omitempty"` // the number of the request that it is about, if any
	Status   *server.Status `json:",omitempty"`
	Payload  []byte         `json:",omitempty"` // an elicitation's params, or a status's lists if they are new
	Progress *api.Progress  `json:",omitempty"`
	Log      *api.LogEntry  `json:",omitempty"`
	Updated  *string        `json:",omitempty"` // a resource's URI
}
