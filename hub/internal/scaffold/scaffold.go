// Package scaffold writes and installs a server whose source a model supplied.
// It knows nothing of approval or config files: the hub asks first and adds the
// entry afterwards.
package scaffold

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/jsonc"
	"roo-mcp-sidecar/hub/internal/launcher"
)

const (
	maxFiles       = 200
	maxSourceBytes = 2 << 20
	installTimeout = 10 * time.Minute
)

var (
	validName   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$`)
	validSecret = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// Project is a server to create.
type Project struct {
	Name  string `json:"name"`
	Files []struct {
		Path    string `json:"path"`
		Content string `json:"content"`
	} `json:"files"`
	Install []string `json:"install"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
	Secrets []string `json:"secrets"`
	Hosts   []string `json:"hosts"`

	Folder string `json:"-"`

	stateDir string
	sandbox  *config.Sandbox // nil unless it is sandboxed
}

// Parse reads and checks a model's arguments. The project's folder is in stateDir.
func Parse(args json.RawMessage, stateDir string) (*Project, error) {
	if len(args) > maxSourceBytes {
		return nil, fmt.Errorf("the files are larger than %d MiB in all", maxSourceBytes>>20)
	}
	var p Project
	if err := json.Unmarshal(args, &p); err != nil {
		return nil, err
	}
	switch {
	case !validName.MatchString(p.Name) || !filepath.IsLocal(p.Name):
		return nil, fmt.Errorf("the name %q must be 1 to 40 letters, digits, hyphens or underscores", p.Name)
	case len(p.Files) > maxFiles:
		return nil, fmt.Errorf("there are more than %d files", maxFiles)
	case strings.TrimSpace(p.Command) == "":
		return nil, errors.New(`"command" is empty`)
	}
	for _, file := range p.Files {
		if !filepath.IsLocal(file.Path) || strings.ContainsAny(file.Path, "\\\n\r\x00") {
			return nil, fmt.Errorf("the path %q must be relative, use / and stay inside the server's folder", file.Path)
		}
	}
	for _, name := range p.Secrets {
		if !validSecret.MatchString(name) {
			return nil, fmt.Errorf("the secret %q must be the name of an environment variable, not its value", name)
		}
	}
	for _, host := range p.Hosts {
		if !config.IsHostPattern(host) {
			const format = "the host %.60q must be a name such as api.example.com, with no scheme, port or path"
			return nil, fmt.Errorf(format, host)
		}
	}
	p.Folder, p.stateDir = filepath.Join(stateDir, launcher.CreatedFolder, p.Name), stateDir
	return &p, nil
}

// Describe shows everything that Build and the entry would write or run.
func (p *Project) Describe() string {
	var text strings.Builder
	if len(p.Install) > 0 {
		fmt.Fprintf(&text, "Install command: %s\n", config.CommandLine(p.Install))
	}
	fmt.Fprintf(&text, "Launch command: %s\n", config.CommandLine(append([]string{p.Command}, p.Args...)))
	fmt.Fprintf(&text, "Folder: %s\n", p.Folder)
	if len(p.Secrets) > 0 {
		fmt.Fprintf(&text, "Secrets passed to it: %s\n", strings.Join(p.Secrets, ", "))
	}
	for _, file := range p.Files {
		// Content is indented, so that it cannot pass for one of these headings.
		content := strings.ReplaceAll(strings.TrimRight(file.Content, "\n"), "\n", "\n    ")
		fmt.Fprintf(&text, "\nFile %s:\n    %s\n", file.Path, content)
	}
	return text.String()
}

// Entry is the config entry that launches the project.
func (p *Project) Entry() json.RawMessage {
	env := map[string]string{}
	for _, name := range p.Secrets {
		env[name] = "${secret:" + name + "}"
	}
	return jsonc.Compact(config.Entry{Command: p.Command, Args: p.Args, Env: env, Cwd: p.Folder, Sandbox: p.sandbox})
}

// Build writes the files and runs the install command.
func (p *Project) Build(ctx context.Context) error {
	if err := p.write(); err != nil {
		return fmt.Errorf("cannot write the server's files: %w", err)
	}
	if len(p.Install) == 0 {
		return nil
	}
	return p.install(ctx)
}

func (p *Project) write() error {
	if err := os.MkdirAll(p.Folder, 0o700); err != nil {
		return err
	}
	// A root also refuses to follow a link that an earlier install left behind.
	root, err := os.OpenRoot(p.Folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range p.Files {
		if err := root.MkdirAll(filepath.Dir(file.Path), 0o700); err != nil {
			return err
		}
		if err := root.WriteFile(file.Path, []byte(file.Content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (p *Project) install(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, installTimeout, fmt.Errorf("%v have passed", installTimeout))
	defer cancel()
	process, err := launcher.StartInstall(ctx, config.Launch{
		Command:  p.Install[0],
		Args:     p.Install[1:],
		Cwd:      p.Folder,
		Sandbox:  p.sandbox,
		Name:     p.Name,
		StateDir: p.stateDir,
	})
	if err != nil {
		return fmt.Errorf("cannot run the install command: %w", err)
	}
	if _, err := process.Finish(ctx, nil); err != nil {
		return fmt.Errorf("the install command %w", err)
	}
	return nil
}
