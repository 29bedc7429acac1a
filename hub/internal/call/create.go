package call

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/config"
	"roo-mcp-sidecar/hub/internal/scaffold"
	"roo-mcp-sidecar/hub/internal/supervisor"
	"roo-mcp-sidecar/hub/internal/workspace"
	"roo-mcp-sidecar/prompt"
)

const stopLimit = 15 * time.Second

// createServer builds and starts a server that a model wrote. Nothing that was
// remembered or switched on approves it.
func (c *call) createServer(ctx context.Context, args json.RawMessage) (*api.Result, error) {
	if !c.servers.Snapshot().OffersCreation(c.Servers) {
		return nil, mistake(outcome{Type: "unknown_tool", Message: "Creating servers is switched off.", Tool: c.Name})
	}
	project, err := scaffold.Parse(args, c.servers.StateDir)
	if err == nil {
		err = checkNameFree(c.servers.Snapshot(), project)
	}
	if err != nil {
		return nil, c.invalidArguments(err)
	}
	c.server, c.tool, c.args = project.Name, prompt.CreateServer, args
	c.tasks.ResetMistakes(c.TaskID)
	ref := api.ServerRef{Name: project.Name, Source: workspace.SourceGlobal}
	shown, _ := c.servers.FindFresh(ref)
	request := creationPrompt(project, shown)
	answer, err := c.ask(ctx, request)
	if err != nil {
		return nil, err
	}
	if answer.Sandbox && request.Sandbox != "" {
		project.Sandbox()
	}
	if !c.servers.Snapshot().OffersCreation(c.Servers) {
		return nil, denial("Creating servers was switched off meanwhile.", "")
	}
	c.start()
	unlock, err := c.servers.State.Lock(ctx, "create:"+strings.ToLower(project.Name))
	if err != nil {
		return nil, err
	}
	defer unlock()
	old, _ := c.servers.FindFresh(ref)
	if err := checkNameFree(c.servers.Snapshot(), project); err != nil {
		return nil, err
	}
	entry := json.RawMessage(toJSON(project.Entry()))
	switch {
	case old == nil:
		if err := project.SetAsideLeftovers(); err != nil {
			return nil, err
		}
		return c.install(ctx, project, func(doc *config.Document) error { return doc.Add(project.Name, entry) })
	case shown == nil:
		return nil, fmt.Errorf("a server named %q was created meanwhile: call again to replace it", project.Name)
	}
	if err := project.KeepSandbox(old.Entry.Sandbox, old.Entry.Vars); err != nil {
		return nil, err
	}
	// The file may have been saved too lately to have been reloaded.
	if saved := workspace.Find(config.Load(old.Entry.Path), old.Name); saved != nil {
		if entry, err = saved.KeepGuards(entry); err != nil {
			return nil, err
		}
	}
	return c.replace(ctx, old, project, entry)
}

// creationPrompt describes a project, and the earlier server that it replaces, if any.
func creationPrompt(project *scaffold.Project, earlier *supervisor.Server) api.ApprovalRequest {
	request := api.ApprovalRequest{
		Cause:   api.CauseCreation,
		Reason:  "Creating a server runs code that the model wrote, so it always asks.",
		Details: project.Describe(),
	}
	if earlier != nil {
		request.Reason += fmt.Sprintf(" This one replaces the server %q that was created earlier.", earlier.Name)
		request.Details = fmt.Sprintf("Replaces: %s, launched by %q\n", earlier.Name, earlier.Target) +
			"Files of the same names are overwritten, and what you have allowed it ends. " +
			"Its deny and ask rules and its sandbox stay. If the new one fails, the earlier one is put back.\n\n" +
			request.Details
	}
	if earlier != nil && earlier.Entry.Sandbox != nil {
		request.Details = "Sandboxed as before: it " + earlier.Entry.Sandbox.Reach() + ".\n" + request.Details
	} else {
		request.Sandbox = project.Offer()
	}
	return request
}

// install builds the project, enters it in the config and starts it.
func (c *call) install(ctx context.Context, project *scaffold.Project, enter config.Change) (*api.Result, error) {
	if err := project.Build(ctx); err != nil {
		return nil, err
	}
	if err := c.servers.Workspace.Edit(ctx, c.servers.GlobalConfigPath, "", enter); err != nil {
		return nil, err
	}
	return c.describeCreated(ctx, project)
}

// replace installs over an earlier version, and puts that back if the new one
// does not start. The entry loses its approvals before any file is overwritten,
// so new code has none of them even if this process dies.
func (c *call) replace(
	ctx context.Context, old *supervisor.Server, project *scaffold.Project, entry json.RawMessage,
) (result *api.Result, err error) {
	var undo config.Change
	enterDisabled := func(doc *config.Document) (err error) {
		if undo, err = doc.Replace(old.Name, entry); err != nil {
			return err
		}
		return doc.Set(old.Name, "disabled", true)
	}
	if err := c.servers.EditEntry(ctx, old.ServerRef, enterDisabled); err != nil {
		return nil, err
	}
	c.tasks.Revoke(old.Name)
	// A cancelled call must leave the earlier version whole too.
	lasting := context.WithoutCancel(ctx)
	awaitStopped(lasting, old)
	if err = project.KeepPrevious(); err == nil {
		result, err = c.install(ctx, project, func(doc *config.Document) error {
			_, err := doc.Replace(old.Name, entry)
			return err
		})
	}
	if err == nil {
		// What is left of the earlier version harms nothing.
		_, _ = project.DropPrevious(), old.Pins.Forget()
		return result, nil
	}
	if failure := c.putBack(lasting, old, project, undo); failure != nil {
		return nil, fmt.Errorf("%w\nThe earlier version could not be put back: %w", err, failure)
	}
	return nil, fmt.Errorf("%w\nThe earlier version is back in place, with its files as they were", err)
}

// putBack restores the earlier version's files, and then its entry.
func (c *call) putBack(ctx context.Context, old *supervisor.Server, p *scaffold.Project, undo config.Change) error {
	if err := c.servers.SetField(ctx, old.ServerRef, "disabled", true); err != nil {
		return err
	}
	awaitStopped(ctx, old)
	if err := p.RestorePrevious(); err != nil {
		return err
	}
	return c.servers.EditEntry(ctx, old.ServerRef, undo)
}

// checkNameFree lets a model replace a server that was created under this name, and no other.
// Names that differ only in case would share a folder on Windows and macOS.
func checkNameFree(s *supervisor.Snapshot, project *scaffold.Project) error {
	for _, server := range s.Servers {
		sameName, sameFolder := strings.EqualFold(server.Name, project.Name), project.IsUsedBy(server.Entry.Entry)
		switch {
		case sameName && (server.Source != workspace.SourceGlobal || server.Entry.Cwd != project.Folder):
			return fmt.Errorf("a server named %q exists already: choose another name", server.Name)
		case sameFolder && !sameName:
			return fmt.Errorf("the server %q runs from the folder of that name: choose another name", server.Name)
		}
	}
	return nil
}

// awaitStopped waits for the processes of a disabled entry to let go of its files.
func awaitStopped(ctx context.Context, server *supervisor.Server) {
	ctx, cancel := context.WithTimeout(ctx, stopLimit) // somebody may have enabled it again
	defer cancel()
	server.AwaitStopped(ctx)
}

func (c *call) describeCreated(ctx context.Context, project *scaffold.Project) (*api.Result, error) {
	var text strings.Builder
	_, err := c.servers.AwaitServer(ctx, project.Name)
	if err == nil {
		fmt.Fprintf(&text, "Server %q is running from %s. Its tools:", project.Name, project.Folder)
		for _, tool := range c.servers.Snapshot().Tools([]string{project.Name}) {
			fmt.Fprintf(&text, "\n- %s (%s): %s", tool.Tool, tool.Name, tool.Description)
		}
	} else if server := c.servers.Snapshot().Named(project.Name); server != nil && server.State == api.StateNeedsSecret {
		fmt.Fprintf(&text, "Server %q is installed. It starts once the user has entered the secret %s; "+
			"do not ask for it in the chat.", server.Name, server.MissingSecret)
	} else {
		return nil, errors.Join(err, fmt.Errorf("to fix it, call %s again with the same name", prompt.CreateServer))
	}
	c.resultSize = text.Len()
	return &api.Result{Status: api.StatusCompleted, Text: text.String()}, nil
}
