package webviewmsg

import (
	"context"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/manage"
)

// postedRecords is how many of the activity log's latest records a view gets.
const postedRecords = 1000

func (v *View) postAgents(ctx context.Context) {
	v.host.Post(AgentsPost{Type: "mcpAgents", Agents: v.hub.Agents(ctx)})
}

func (v *View) planSetup(ctx context.Context, request *api.SetupRequest) error {
	plan, err := v.hub.PlanSetup(ctx, *request)
	if err == nil {
		v.host.Post(SetupPost{Type: "mcpSetup", Stage: "planned", Setup: &plan})
	}
	return err
}

func (v *View) runSetup(ctx context.Context, m *runSetup) error {
	defer v.postAgents(ctx)
	outcome, err := v.hub.Setup(ctx, m.SetupRequest, manage.SetupHost{
		Progress:    func(step string) { v.host.Post(SetupPost{Type: "mcpSetup", Stage: "running", Progress: step}) },
		OfferSignIn: func(context.Context, string) bool { return m.SignIn },
	})
	if outcome.Agents != nil {
		v.host.Post(SetupPost{Type: "mcpSetup", Stage: "done", Setup: &outcome})
	}
	return err
}

func (v *View) undoSetup(ctx context.Context, request *api.SetupRequest) error {
	defer v.postAgents(ctx)
	paths, err := v.hub.UndoSetup(ctx, request.Agents, false)
	if err == nil {
		v.host.Post(SetupPost{Type: "mcpSetup", Stage: "undone", Restored: paths})
	}
	return err
}

// followActivity posts the log, and then its new records for as long as the hub runs.
func (v *View) followActivity(ctx context.Context, _ *none) error {
	ctx, stop := v.hub.Bind(context.WithoutCancel(ctx))
	if earlier := v.stopActivity.Swap(&stop); earlier != nil {
		(*earlier)()
	}
	started, isFirst := make(chan error, 2), true
	go func() {
		started <- v.hub.FollowActivity(ctx, api.ActivityFilter{}, func(records []api.Activity) error {
			latest := append([]api.Activity{}, records[max(0, len(records)-postedRecords):]...)
			v.host.Post(ActivityPost{Type: "mcpActivity", Records: latest, IsFirst: isFirst, Session: v.hub.Session()})
			if isFirst {
				started <- nil
			}
			isFirst = false
			return nil
		})
	}()
	return <-started
}
