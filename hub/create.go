package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/scaffold"
	"roo-mcp-sidecar/prompt"
)

const createdFolder = "servers"

// createServer builds and starts a server that a model wrote. Nothing that was
// remembered or switched on approves it.
func (c *call) createServer(ctx context.Context, args json.RawMessage) (*Result, error) {
	h := c.hub
	if !h.Snapshot().catalog.OffersCreation(c.Servers) {
		return nil, mistake(outcome{Type: "unknown_tool", Message: "Creating servers is switched off.", Tool: c.Name})
	}
	project, err := scaffold.Parse(args, h.state.Path(createdFolder))
	if err == nil {
		err = checkNameFree(h.Snapshot(), project)
	}
	if err != nil {
		return nil, c.invalidArguments(err)
	}
	c.server, c.tool, c.args = project.Name, prompt.CreateServer, args
	h.tasks.ResetMistakes(c.TaskID)
	if _, err := c.ask(ctx, ApprovalRequest{
		Cause:   CauseCreation,
		Reason:  "Creating a server runs code that the model wrote, so it always asks.",
		Details: project.Describe(),
	}); err != nil {
		return nil, err
	}
	if !h.Snapshot().catalog.OffersCreation(c.Servers) {
		return nil, denial("Creating servers was switched off meanwhile.", "")
	}
	c.start()
	if err := h.retire(ctx, project); err != nil {
		return nil, err
	}
	if err := project.Build(ctx); err != nil {
		return nil, err
	}
	entry := json.RawMessage(toJSON(project.Entry()))
	if err := h.workspace.Edit(ctx, h.opts.GlobalConfigPath, "", func(doc *config.Document) error { return doc.Add(project.Name, entry) }); err != nil {
		return nil, err
	}
	return c.describeCreated(ctx, project)
}

// checkNameFree lets a model mend a server that was made this way, and no other.
// Names that differ only in case would share a folder on Windows and macOS.
func checkNameFree(s *Snapshot, project *scaffold.Project) error {
	for _, server := range s.Servers {
		if strings.EqualFold(server.Name, project.Name) && (server.Source != SourceGlobal || server.wanted.Cwd != project.Folder) {
			return fmt.Errorf("a server named %q exists already: choose another name", server.Name)
		}
	}
	return nil
}

// retire removes a server's earlier version before its files are overwritten,
// so that new code keeps none of its approvals even if the install fails.
func (h *Hub) retire(ctx context.Context, project *scaffold.Project) error {
	old, _ := h.findFresh(ServerRef{Name: project.Name, Source: SourceGlobal})
	if err := checkNameFree(h.Snapshot(), project); err != nil || old == nil {
		return err
	}
	h.tasks.Revoke(old.wanted.LaunchID)
	if err := h.Delete(ctx, old.ServerRef); err != nil {
		return err
	}
	return old.entry.awaitStopped(ctx)
}

// awaitStopped waits for the processes of a removed entry to let go of its files.
func (e *entry) awaitStopped(ctx context.Context) error {
	e.hub.mu.Lock()
	claim := e.lastClaim
	e.hub.mu.Unlock()
	if claim != nil {
		select {
		case <-claim.Done():
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (c *call) describeCreated(ctx context.Context, project *scaffold.Project) (*Result, error) {
	var text strings.Builder
	err := c.hub.use(ctx, project.Name, func(server *Server) error {
		fmt.Fprintf(&text, "Server %q is running from %s. Its tools:", server.Name, project.Folder)
		for _, tool := range c.hub.Snapshot().Tools([]string{server.Name}) {
			fmt.Fprintf(&text, "\n- %s (%s): %s", tool.Tool, tool.Name, tool.Description)
		}
		return nil
	})
	if server := c.hub.Snapshot().byName[project.Name]; server != nil && server.State == StateNeedsSecret {
		fmt.Fprintf(&text, "Server %q is installed. It starts once the user has entered the secret %s; do not ask for it in the chat.", server.Name, server.status.MissingSecret)
	} else if err != nil {
		return nil, errors.Join(err, fmt.Errorf("to mend it, call %s again with the same name", prompt.CreateServer))
	}
	c.resultSize = text.Len()
	return &Result{Status: StatusCompleted, Text: text.String()}, nil
}
