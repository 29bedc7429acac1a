package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/scaffold"
	"roo-mcp-sidecar/hub/internal/workspace"
	"roo-mcp-sidecar/prompt"
)

const stopLimit = 15 * time.Second

// createServer builds and starts a server that a model wrote. Nothing that was
// remembered or switched on approves it.
func (c *call) createServer(ctx context.Context, args json.RawMessage) (*Result, error) {
	h := c.hub
	if !h.Snapshot().catalog.OffersCreation(c.Servers) {
		return nil, mistake(outcome{Type: "unknown_tool", Message: "Creating servers is switched off.", Tool: c.Name})
	}
	project, err := scaffold.Parse(args, h.opts.StateDir)
	if err == nil {
		err = checkNameFree(h.Snapshot(), project)
	}
	if err != nil {
		return nil, c.invalidArguments(err)
	}
	c.server, c.tool, c.args = project.Name, prompt.CreateServer, args
	h.tasks.ResetMistakes(c.TaskID)
	question := ApprovalRequest{
		Cause:   CauseCreation,
		Reason:  "Creating a server runs code that the model wrote, so it always asks.",
		Details: project.Describe(),
	}
	ref := ServerRef{Name: project.Name, Source: SourceGlobal}
	shown, _ := h.findFresh(ref)
	if shown != nil {
		question.Reason += fmt.Sprintf(" This one replaces the server %q that was created earlier.", shown.Name)
		question.Details = fmt.Sprintf("Replaces: %s, launched by %q\n"+
			"Files of the same names are overwritten, and what you have allowed it ends. Its deny and ask rules and its sandbox stay. If the new one fails, the earlier one is put back.\n\n%s",
			shown.Name, shown.Target, question.Details)
	}
	if shown != nil && shown.wanted.Sandbox != nil {
		question.Details = "Confined as before: it " + shown.wanted.Sandbox.Reach() + ".\n" + question.Details
	} else {
		question.Confinement = project.Offer()
	}
	answer, err := c.ask(ctx, question)
	if err != nil {
		return nil, err
	}
	if answer.Confine && question.Confinement != "" {
		project.Confine()
	}
	if !h.Snapshot().catalog.OffersCreation(c.Servers) {
		return nil, denial("Creating servers was switched off meanwhile.", "")
	}
	c.start()
	unlock, err := h.state.Lock(ctx, "create:"+strings.ToLower(project.Name))
	if err != nil {
		return nil, err
	}
	defer unlock()
	old, _ := h.findFresh(ref)
	if err := checkNameFree(h.Snapshot(), project); err != nil {
		return nil, err
	}
	entry := json.RawMessage(toJSON(project.Entry()))
	switch {
	case old == nil:
		return c.install(ctx, project, func(doc *config.Document) error { return doc.Add(project.Name, entry) })
	case shown == nil:
		return nil, fmt.Errorf("a server named %q was created meanwhile: call again to replace it", project.Name)
	}
	if err := project.KeepSandbox(old.wanted.Sandbox, old.wanted.Vars); err != nil {
		return nil, err
	}
	// The file may have been saved too lately to have been reloaded.
	if saved := workspace.Find(config.Load(old.ConfigPath), old.Name); saved != nil {
		if entry, err = saved.KeepGuards(entry); err != nil {
			return nil, err
		}
	}
	return c.replace(ctx, old, project, entry)
}

// install builds the project, enters it in the config and starts it.
func (c *call) install(ctx context.Context, project *scaffold.Project, enter config.Change) (*Result, error) {
	if err := project.Build(ctx); err != nil {
		return nil, err
	}
	if err := c.hub.workspace.Edit(ctx, c.hub.opts.GlobalConfigPath, "", enter); err != nil {
		return nil, err
	}
	return c.describeCreated(ctx, project)
}

// replace installs over an earlier version, and puts that back if the new one
// does not start. The entry loses its approvals before any file is overwritten,
// so new code has none of them even if this process dies.
func (c *call) replace(ctx context.Context, old *Server, project *scaffold.Project, entry json.RawMessage) (result *Result, err error) {
	h := c.hub
	var undo config.Change
	if err := h.editEntry(ctx, old.ServerRef, func(doc *config.Document) (err error) {
		if undo, err = doc.Replace(old.Name, entry); err != nil {
			return err
		}
		return doc.Set(old.Name, "disabled", true)
	}); err != nil {
		return nil, err
	}
	h.tasks.Revoke(old.wanted.LaunchID)
	// A cancelled call must leave the earlier version whole too.
	lasting := context.WithoutCancel(ctx)
	old.entry.awaitStopped()
	if err = project.KeepPrevious(); err == nil {
		result, err = c.install(ctx, project, func(doc *config.Document) error {
			_, err := doc.Replace(old.Name, entry)
			return err
		})
	}
	if err == nil {
		// What is left of the earlier version harms nothing.
		_, _ = project.DropPrevious(), old.entry.pins.Forget()
		return result, nil
	}
	failure := h.SetDisabled(lasting, old.ServerRef, true)
	if failure == nil {
		old.entry.awaitStopped()
		failure = project.RestorePrevious()
	}
	if failure == nil {
		failure = h.editEntry(lasting, old.ServerRef, undo)
	}
	if failure != nil {
		return nil, fmt.Errorf("%w\nThe earlier version could not be put back: %w", err, failure)
	}
	return nil, fmt.Errorf("%w\nThe earlier version is back in place, with its files as they were", err)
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

// awaitStopped waits for the processes of a disabled entry to let go of its files.
func (e *entry) awaitStopped() {
	e.hub.mu.Lock()
	claim := e.lastClaim
	e.hub.mu.Unlock()
	if claim != nil {
		select {
		case <-claim.Done():
		case <-time.After(stopLimit): // somebody has enabled it again
		}
	}
}

func (c *call) describeCreated(ctx context.Context, project *scaffold.Project) (*Result, error) {
	var text strings.Builder
	_, err := c.hub.AwaitServer(ctx, project.Name)
	if err == nil {
		fmt.Fprintf(&text, "Server %q is running from %s. Its tools:", project.Name, project.Folder)
		for _, tool := range c.hub.Snapshot().Tools([]string{project.Name}) {
			fmt.Fprintf(&text, "\n- %s (%s): %s", tool.Tool, tool.Name, tool.Description)
		}
	} else if server := c.hub.Snapshot().byName[project.Name]; server != nil && server.State == StateNeedsSecret {
		fmt.Fprintf(&text, "Server %q is installed. It starts once the user has entered the secret %s; do not ask for it in the chat.", server.Name, server.status.MissingSecret)
	} else {
		return nil, errors.Join(err, fmt.Errorf("to mend it, call %s again with the same name", prompt.CreateServer))
	}
	c.resultSize = text.Len()
	return &Result{Status: StatusCompleted, Text: text.String()}, nil
}
