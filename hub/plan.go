package hub

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"roo-mcp-sidecar/hub/internal/config"
)

const (
	allTools        = "*"
	maxEnvFileBytes = 5 << 20
)

// A plan is what the files and settings ask of one entry. It never changes.
type plan struct {
	config.Server
	ref  ServerRef
	path string

	workspaceFolder string
	defaultCwd      string
	roots           []string // nil unless the entry asks for them
	proxy           string
	envDigest       string
	lazy            bool
	autoApproves    bool

	consented bool   // always true of a global entry
	counts    bool   // this is the entry that its name refers to
	hold      State  // why it may not run; empty if it may
	advice    string // what to do about hold
}

func (p *plan) remote() bool { return p.Entry.URL != "" }

func (p *plan) vars() config.Vars {
	return config.Vars{WorkspaceFolder: p.workspaceFolder, DefaultCwd: p.defaultCwd}
}

// launchID differs exactly when the server must be started anew. It also keys
// the cached lists.
func (p *plan) launchID() string {
	parts := []string{p.Entry.LaunchKey(), p.envDigest, p.proxy}
	if p.Entry.UsesWorkspace() || !p.remote() && p.Entry.Cwd == "" {
		parts = append(parts, p.workspaceFolder, p.defaultCwd)
	}
	return digest(append(parts, p.roots...)...)
}

// trusts reports whether the user lets the tool run unasked, pins aside.
func (p *plan) trusts(tool *Tool) bool {
	return tool.AlwaysAllow || tool.ReadOnly && p.Entry.AlwaysAllowReadOnly
}

func (h *Hub) newPlan(server config.Server, file sourceFile, settings Settings) *plan {
	workspace := h.sources.workspace
	p := &plan{Server: server, path: file.Path, lazy: settings.Lazy, autoApproves: settings.autoApproves()}
	p.ref = ServerRef{Name: server.Name, Source: SourceGlobal}
	switch {
	case file.project != "":
		p.ref.Source, p.ref.ProjectPath = SourceProject, file.project
		p.workspaceFolder, p.defaultCwd = file.project, file.project
	case workspace.Untrusted:
		// npx and python -m load code from the folder they start in.
		p.defaultCwd = h.state.Path(neutralFolder)
	case len(workspace.Folders) > 0:
		p.workspaceFolder, p.defaultCwd = workspace.Folders[0], workspace.Folders[0]
	default:
		p.defaultCwd, _ = os.Getwd()
	}
	if server.Entry.Lazy != nil {
		p.lazy = *server.Entry.Lazy
	}
	if p.remote() {
		p.proxy = workspace.Proxy
	}
	if server.Entry.Roots {
		p.roots = []string{}
		if !workspace.Untrusted {
			p.roots = append(p.roots, workspace.Folders...)
		}
	}
	if !h.needsTrust(p) {
		p.envDigest = p.readEnvDigest()
	}
	p.consented = file.project == "" || !workspace.Untrusted && h.sources.consents.covers(p)
	return p
}

func (h *Hub) needsTrust(p *plan) bool {
	return h.sources.workspace.Untrusted && (p.ref.Source == SourceProject || p.Entry.UsesWorkspace())
}

// decide settles which entry each name refers to and which entries may run.
// plans are in order of precedence.
func (h *Hub) decide(plans []*plan, settings Settings) {
	winners := map[string]*plan{}
	for _, p := range plans {
		if p.consented && winners[p.Name] == nil {
			p.counts, winners[p.Name] = true, p
		}
	}
	for i, p := range plans {
		winner := winners[p.Name]
		// A disabled project entry needs consent only to switch another off.
		overrides := !p.consented && slices.Contains(plans[i+1:], winner)
		switch {
		case p.Invalid != "":
			p.hold, p.advice = StateInvalid, p.Invalid
		case p.Entry.Disabled && (!overrides || !settings.MCPEnabled || h.needsTrust(p)):
			p.hold = StateDisabled
		case !settings.MCPEnabled:
			p.hold = StateOff
		case h.needsTrust(p):
			p.hold, p.advice = StateNeedsTrust, "This server uses the workspace, which is not trusted. Trust the workspace to start it."
		case winner != nil && winner != p && !overrides:
			p.hold, p.advice = StateShadowed, fmt.Sprintf("The entry of the same name in %s is used instead. Rename one to run both.", winner.path)
		case !p.consented:
			p.hold, p.advice = StateNeedsConsent, "It comes from the project, so it waits for you to review it and give consent. In a terminal, run `roo-mcp-sidecar trust`."
		}
	}
}

// readEnvDigest is empty when there is no env file to read; the launch says why.
func (p *plan) readEnvDigest() string {
	path := p.Entry.EnvFilePath(p.vars())
	// A repository can point this at a device or a pipe, which would never end.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, maxEnvFileBytes))
	return digest(string(content))
}

// digest identifies a sequence of strings.
func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
