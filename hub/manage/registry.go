package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/registry"
	"roo-mcp-sidecar/hub/internal/server"
	"roo-mcp-sidecar/hub/internal/workspace"
	"roo-mcp-sidecar/prompt/rawjson"
)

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
		Name:          l.Server.Name,
		Description:   l.Server.Description,
		Version:       l.Server.Version,
		Repository:    l.Server.Repository.URL,
		Deprecated:    l.Deprecated(),
		SuggestedName: freeName(l.SuggestedName(), isTaken(s)),
		Options:       l.Options(),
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

// checkSaved keeps an invalid listing out of the file.
func checkSaved(doc *config.Document, name string) error {
	if saved := workspace.Find(doc.File(), name); saved != nil && saved.Invalid != "" {
		return errors.New("its listing gives an invalid entry: " + saved.Invalid)
	}
	return nil
}
