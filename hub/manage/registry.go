package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/registry"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/workspace"
	"roo-mcp-sidecar/prompt/rawjson"
)

const updateChecksAtOnce = 8

type (
	// RegistryOption is one way to run a listed server.
	RegistryOption = registry.Option
	// RegistryInput is a value that a listing leaves to the user.
	RegistryInput = registry.Input
)

// RegistryServer is one version of a server in the MCP registry. All of its text is its publisher's.
type RegistryServer struct {
	Name          string           `json:"name"`
	Description   string           `json:"description"`
	Version       string           `json:"version"`
	Repository    string           `json:"repository,omitempty"`
	Deprecated    bool             `json:"deprecated,omitempty"`
	SuggestedName string           `json:"suggestedName"`
	Options       []RegistryOption `json:"options"`
}

// RegistryRequest is a listed server with the user's choices.
type RegistryRequest struct {
	Listing string            // its name in the registry
	Version string            // the latest if empty
	Kind    string            // of the option; the first that can be used if empty
	Values  map[string]string // by the input's name

	Name        string // of the entry; the suggested one if empty
	Source      string
	ProjectPath string
}

// Update is a newer version of an entry that came from the registry.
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

// SplitRegistryName reads a name such as io.github.user/notes, which may end in @VERSION.
func SplitRegistryName(text string) (name, version string, ok bool) { return registry.SplitName(text) }

func (m *Manager) registry() (*registry.Client, error) {
	s := m.Snapshot()
	client, err := server.Spec{Proxy: s.Window.Proxy, NoProxy: s.Window.NoProxy}.HTTPClient()
	if err != nil {
		return nil, err
	}
	return registry.New(s.Settings.RegistryURL, client)
}

func (m *Manager) listing(ctx context.Context, name, version string) (*registry.Listing, error) {
	client, err := m.registry()
	if err != nil {
		return nil, err
	}
	return client.Get(ctx, name, version)
}

func describeListing(s *Snapshot, l *registry.Listing) RegistryServer {
	return RegistryServer{
		Name: l.Server.Name, Description: l.Server.Description, Version: l.Server.Version, Repository: l.Server.Repository.URL,
		Deprecated: l.Deprecated(), SuggestedName: freeName(l.SuggestedName(), isTaken(s)), Options: l.Options(),
	}
}

// SearchRegistry returns the servers whose names best fit the words.
func (m *Manager) SearchRegistry(ctx context.Context, words string) ([]RegistryServer, error) {
	found := []RegistryServer{}
	client, err := m.registry()
	if err != nil {
		return found, err
	}
	listings, err := client.Search(ctx, words)
	for _, listing := range listings {
		found = append(found, describeListing(m.Snapshot(), listing))
	}
	return found, err
}

// PreviewRegistry returns the version and the option that [Manager.AddFromRegistry] would take.
func (m *Manager) PreviewRegistry(ctx context.Context, req RegistryRequest) (RegistryServer, RegistryOption, error) {
	listing, err := m.listing(ctx, req.Listing, req.Version)
	if err != nil {
		return RegistryServer{}, RegistryOption{}, err
	}
	option, err := listing.Option(req.Kind)
	return describeListing(m.Snapshot(), listing), option, err
}

// AddFromRegistry saves an entry for one exact version, with its secrets in the
// secret store, and returns its name.
func (m *Manager) AddFromRegistry(ctx context.Context, req RegistryRequest) (string, error) {
	path, project, err := m.Workspace.File(req.Source, req.ProjectPath)
	if err != nil {
		return "", err
	}
	listed, option, err := m.PreviewRegistry(ctx, req)
	if err != nil {
		return "", err
	}
	name := cmp.Or(strings.TrimSpace(req.Name), listed.SuggestedName)
	if m.entryIn(path, name) != nil {
		return "", fmt.Errorf("%s has a server named %q already: choose another name", path, name)
	}
	entry, err := option.Entry(name, req.Values, m.keyStore(ctx))
	if err != nil {
		return "", err
	}
	return name, m.Workspace.Edit(ctx, path, project, func(doc *config.Document) error {
		return errors.Join(doc.Add(name, rawjson.MustMarshal(entry)), checkSaved(doc, name))
	})
}

// checkSaved keeps a faulty listing out of the file.
func checkSaved(doc *config.Document, name string) error {
	if saved := workspace.Find(doc.File(), name); saved != nil && saved.Invalid != "" {
		return errors.New("its listing gives an invalid entry: " + saved.Invalid)
	}
	return nil
}

// FindUpdates lists the newer versions of the entries that came from the
// registry, or of the one with that name. It changes nothing.
func (m *Manager) FindUpdates(ctx context.Context, name string) ([]Update, error) {
	snapshot := m.Snapshot()
	servers := slices.DeleteFunc(slices.Clone(snapshot.Servers), func(s *Server) bool { return s.Entry.Registry == nil })
	if name != "" {
		named, err := findListed(snapshot, api.ServerRef{Name: name})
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
			updates[i] = Update{ServerName: s.Name, Source: s.Source, ProjectPath: s.ProjectPath, From: s.Entry.Registry.Version, Inputs: []RegistryInput{}}
			if err := m.describeUpdate(ctx, s.Entry.Entry, &updates[i]); err != nil {
				updates[i].Problem = err.Error()
			}
			return ctx.Err()
		})
	}
	err := checks.Wait()
	return slices.DeleteFunc(updates, func(u Update) bool { return u.To+u.Problem == "" }), err
}

func findListed(s *Snapshot, ref api.ServerRef) (*Server, error) {
	found, err := s.Find(ref)
	if err == nil && found.Entry.Registry == nil {
		return nil, fmt.Errorf("server %q was not added from the registry", ref.Name)
	}
	return found, err
}

func (m *Manager) describeUpdate(ctx context.Context, mine config.Entry, u *Update) error {
	latest, err := m.listing(ctx, mine.Registry.Name, "")
	if err != nil || !registry.Newer(latest.Server.Version, u.From) {
		return err
	}
	u.To = latest.Server.Version
	upgrade, err := m.upgrade(ctx, mine, latest)
	if err == nil {
		u.Inputs = upgrade.Inputs()
		u.Diff, err = upgrade.Diff()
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
	s, err := findListed(m.Snapshot(), ref)
	if err != nil {
		return err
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
