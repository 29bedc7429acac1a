package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/launcher"
	"roo-mcp-sidecar/hub/internal/registry"
)

const updateChecksAtOnce = 8

// Update is a newer version of an entry that came from the registry, or of a package that npx installed.
type Update struct {
	ServerName  string `json:"serverName"`
	Source      string `json:"source" jsonschema:"enum=global,enum=project,enum=local"`
	ProjectPath string `json:"projectPath,omitempty"`
	From        string `json:"from"`
	To          string `json:"to"`
	Problem     string `json:"problem,omitempty"` // why it cannot be checked or applied
	Diff        string `json:"diff"`
	// Inputs are the values that the new version newly requires.
	Inputs []RegistryInput `json:"inputs"`
}

// FindUpdates lists the newer versions of all servers, or of the one with that name. It changes nothing.
func (m *Manager) FindUpdates(ctx context.Context, name string) ([]Update, error) {
	snapshot := m.Snapshot()
	servers := slices.DeleteFunc(slices.Clone(snapshot.Servers), func(s *Server) bool { return !isUpdatable(s) })
	if name != "" {
		named, err := findUpdatable(snapshot, api.ServerRef{Name: name})
		if err != nil {
			return nil, err
		}
		servers = []*Server{named}
	}
	updates := make([]Update, len(servers))
	var checks errgroup.Group
	checks.SetLimit(updateChecksAtOnce)
	for i, s := range servers {
		checks.Go(func() error {
			updates[i] = Update{ServerName: s.Name, Source: s.Source, ProjectPath: s.ProjectPath}
			updates[i].Inputs = []RegistryInput{}
			describe := m.describeListedUpdate
			if s.Entry.Registry == nil {
				describe = m.describePackageUpdate
			}
			if err := describe(ctx, s, &updates[i]); err != nil {
				updates[i].Problem = err.Error()
			}
			return ctx.Err()
		})
	}
	err := checks.Wait()
	return slices.DeleteFunc(updates, func(u Update) bool { return u.To+u.Problem == "" }), err
}

func isUpdatable(s *Server) bool {
	words := append([]string{s.Entry.Command}, s.Entry.Args...)
	isNpx := func(word string) bool { return strings.HasPrefix(filepath.Base(word), "npx") }
	return s.Entry.Registry != nil || s.MayRun() && slices.ContainsFunc(words[:min(len(words), 3)], isNpx)
}

func findUpdatable(s *Snapshot, ref api.ServerRef) (*Server, error) {
	found, err := s.Find(ref)
	if err == nil && !isUpdatable(found) {
		return nil, fmt.Errorf("server %q was not added from the registry, and is not run by npx", ref.Name)
	}
	return found, err
}

func (m *Manager) describePackageUpdate(ctx context.Context, s *Server, u *Update) error {
	spec, err := m.Expand(s.Entry)
	if err != nil {
		return err
	}
	found, err := launcher.FindUpdate(ctx, spec.Launch, false)
	if found != nil {
		u.From, u.To, u.Diff = found.From, found.To, "Its package holds only what npm installed."
		if len(found.Files) > 0 {
			u.Diff = "These files in its package are carried over:\n+ " + strings.Join(found.Files, "\n+ ")
		}
	}
	return spec.Mask(err)
}

// updatePackage stops the server here, since no package is replaced while a server runs from it.
func (m *Manager) updatePackage(ctx context.Context, s *Server) error {
	spec, err := m.Expand(s.Entry)
	if err != nil {
		return err
	}
	s.Stop(ctx)
	if s.State != api.StateIdle {
		defer s.RestartIfUnchanged()
	}
	if s.Entry.IsShared {
		_, err = m.StopShared(ctx, s.Name)
	}
	if err == nil {
		_, err = launcher.FindUpdate(ctx, spec.Launch, true)
	}
	return spec.Mask(err)
}

func (m *Manager) describeListedUpdate(ctx context.Context, s *Server, u *Update) error {
	mine := s.Entry.Entry
	u.From = mine.Registry.Version
	latest, err := m.listing(ctx, mine.Registry.Name, "")
	if err != nil || latest.Server.Version == u.From {
		return err
	}
	var notice string
	if _, err := m.listing(ctx, mine.Registry.Name, u.From); errors.Is(err, registry.ErrNotListed) {
		notice = fmt.Sprintf("Version %s, which you run, has been taken down from the registry.\n", u.From)
	} else if !registry.Newer(latest.Server.Version, u.From) {
		return err
	}
	u.To = latest.Server.Version
	upgrade, err := m.upgrade(ctx, mine, latest)
	if err == nil {
		u.Inputs = upgrade.Inputs()
		u.Diff, err = upgrade.Diff()
		u.Diff = notice + u.Diff
	}
	return err
}

func (m *Manager) upgrade(ctx context.Context, mine config.Entry, next *registry.Listing) (*registry.Upgrade, error) {
	old, err := m.listing(ctx, mine.Registry.Name, mine.Registry.Version)
	if err != nil && !errors.Is(err, registry.ErrNotListed) {
		return nil, err
	}
	return registry.NewUpgrade(mine, old, next)
}

// Update moves an entry to another version, and keeps what the user has changed in it.
func (m *Manager) Update(ctx context.Context, ref api.ServerRef, version string, values map[string]string) error {
	s, err := findUpdatable(m.Snapshot(), ref)
	if err != nil {
		return err
	} else if s.Entry.Registry == nil {
		return m.updatePackage(ctx, s)
	}
	next, err := m.listing(ctx, s.Entry.Registry.Name, version)
	if err != nil {
		return err
	}
	upgrade, err := m.upgrade(ctx, s.Entry.Entry, next)
	if err != nil {
		return err
	}
	entry, err := upgrade.Entry(s.Name, values, m.keyStore(ctx))
	if err != nil {
		return err
	}
	return m.EditEntry(ctx, s.ServerRef, func(doc *config.Document) error {
		return cmp.Or(doc.Relaunch(s.Name, entry), checkSaved(doc, s.Name))
	})
}
