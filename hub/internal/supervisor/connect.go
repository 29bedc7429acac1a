package supervisor

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"roo-mcp-sidecar/hub/internal/catalog"
	"roo-mcp-sidecar/hub/internal/digest"
	"roo-mcp-sidecar/hub/internal/oauth"
	"roo-mcp-sidecar/hub/internal/redact"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/share"
	"roo-mcp-sidecar/hub/internal/workspace"
	"roo-mcp-sidecar/prompt"
	"roo-mcp-sidecar/prompt/rawjson"
)

// sharedExtensions are offered to every shared server, whoever starts it.
var sharedExtensions = map[string]json.RawMessage{prompt.AppsExtension: json.RawMessage(prompt.AppsSettings)}

// A connection is a session, in this process or in the daemon.
type connection interface {
	Status() (server.Status, <-chan struct{})
	Do(context.Context, server.Request) (json.RawMessage, error)
	SetOptions(share.Options)
	// Close returns once the server's processes are gone, if this ends them.
	Close(share.Release)
}

type connectRequest struct {
	entry    *workspace.Entry
	spec     server.Spec
	known    *catalog.Lists
	options  share.Options
	listener server.Listener
	warn     func(string)
}

type privateSession struct {
	*server.Session
	gone chan struct{}
}

func (p privateSession) SetOptions(options share.Options) { p.Session.SetOptions(options.Options) }

func (p privateSession) Close(share.Release) {
	p.Stop(server.ErrStopped)
	<-p.gone
}

// openSession does not wait for the server.
func (s *Set) openSession(ctx context.Context, req connectRequest) (connection, error) {
	if req.entry.IsShared {
		if conn := s.attach(ctx, req); conn != nil {
			return conn, nil
		}
	} else if !req.entry.Remote() {
		s.retire(req.entry) // it may linger from when it was shared
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	session := privateSession{server.New(req.spec, req.options.Options, req.listener), make(chan struct{})}
	go func() {
		defer close(session.gone)
		session.Run()
	}()
	return session, nil
}

// attach returns nil if the server must run privately.
func (s *Set) attach(ctx context.Context, req connectRequest) *share.Client {
	spec, executable, err := req.spec.Portable(ctx)
	if err != nil {
		return nil // a private start says what is missing
	}
	if spec.Known != nil {
		spec.Known = &catalog.Lists{Legacy: spec.Known.Legacy}
	}
	entry := req.entry
	client, err := s.Daemon(s.State).Attach(ctx, share.Attach{
		Key: share.Key(spec, executable, entry.SharedIn), Spec: spec, Options: req.options,
		Entry: entryID(entry), Folder: entry.Vars.DefaultCwd, Revision: entry.LaunchID,
	}, req.listener)
	if err != nil && ctx.Err() == nil {
		req.warn(fmt.Sprintf("It runs privately, since the daemon for shared servers cannot be used: %v", err))
	}
	return client
}

func entryID(entry *workspace.Entry) string { return entry.Path + "\x00" + entry.Ref.Name }

func (s *Set) retire(entry *workspace.Entry) { s.Daemon(s.State).Retire(entryID(entry)) }

// spec is what a server is told of us.
func (s *Set) spec(entry *workspace.Entry) server.Spec {
	spec := server.Spec{
		Roots: entry.RootFolders, Version: s.Version, Proxy: entry.Proxy, NoProxy: entry.NoProxy,
		Elicits: s.Host.Elicit != nil, Extensions: s.Extensions,
	}
	if entry.IsShared {
		spec.Elicits, spec.Extensions = true, sharedExtensions
	}
	return spec
}

// Expand gives an entry's variables their values, and a remote entry its way to sign in.
func (s *Set) Expand(entry *workspace.Entry) (server.Spec, error) { return s.expand(entry, nil) }

func (s *Set) expand(entry *workspace.Entry, onToken func(string)) (spec server.Spec, err error) {
	spec = s.spec(entry)
	spec.Launch, err = entry.Expand(s.readSecret)
	spec.Launch.Name, spec.Launch.StateDir = entry.Ref.Name, s.StateDir
	spec.Launch.Project, spec.Launch.GlobalConfig = entry.Ref.ProjectPath, s.GlobalConfigPath
	if err != nil || !entry.Remote() {
		return spec, err
	}
	client, err := spec.HTTPClient()
	if err != nil {
		return spec, spec.Mask(err)
	}
	spec.Auth = oauth.New(oauth.Options{
		Name: entry.Ref.Name, URL: spec.Launch.URL, Headers: spec.Launch.Headers, Client: spec.Launch.OAuth,
		Masker: redact.NewMasker(spec.Launch.Secrets), OnToken: onToken,
		Secrets: s.Secrets, State: s.State, HTTP: client,
	})
	return spec, nil
}

// expansionOf identifies the outcome of [Set.Expand], apart from the transport.
func expansionOf(spec server.Spec, err error) string {
	if err != nil {
		return err.Error()
	}
	spec.Launch.Type = ""
	return digest.Of(string(rawjson.MustMarshal([]any{spec.Launch, spec.Roots})))
}

func (s *Set) cacheOf(entry *workspace.Entry) catalog.Cache { return s.cacheFor(entry, s.spec(entry)) }

func (s *Set) cacheFor(entry *workspace.Entry, spec server.Spec) catalog.Cache {
	capabilities := rawjson.MustMarshal([]any{spec.Elicits, slices.Sorted(maps.Keys(spec.Extensions))})
	return catalog.Cache{State: s.State, LaunchID: entry.LaunchID, Capabilities: string(capabilities)}
}

// SeedCaches gives a connected server's lists to each kind of client that has none,
// so that no client starts the server just to list.
func (s *Set) SeedCaches(v *Server) {
	if !v.connected() || v.status.ListsHoldSecret {
		return
	}
	kinds := []server.Spec{
		{},
		{Elicits: true},
		{Extensions: sharedExtensions},
		{Elicits: true, Extensions: sharedExtensions},
	}
	for _, kind := range kinds {
		if cache := s.cacheFor(v.Entry, kind); cache.Read() == nil {
			_ = cache.Write(&v.Lists) // it is then started once more
		}
	}
}
