package manage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/hub/internal/audit"
)

const activityPoll = 250 * time.Millisecond

func (m *Manager) activityLog() *audit.Log { return audit.Open(m.State.Path(audit.Folder)) }

// Activity returns the matching calls of all agents, oldest first.
func (m *Manager) Activity(filter api.ActivityFilter) ([]api.Activity, error) {
	records, _, err := m.activityLog().Read(audit.Cursor{}, filter)
	return records, err
}

// FollowActivity passes show the matching calls so far, and then each batch of new ones, until ctx ends or show fails.
func (m *Manager) FollowActivity(ctx context.Context, only api.ActivityFilter, show func([]api.Activity) error) error {
	log := m.activityLog()
	records, cursor, err := log.Read(audit.Cursor{}, only)
	for first := true; err == nil; first = false {
		if first || len(records) > 0 {
			if err := show(records); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(activityPoll):
		}
		records, cursor, err = log.Read(cursor, only)
	}
	return err
}

// Summarize adds up records, and names the enabled tools that none of them used.
func Summarize(records []api.Activity, servers []*Server) api.ActivitySummary {
	summary := api.ActivitySummary{
		Agents:  usageBy(records, func(r api.Activity) string { return r.Agent }),
		Servers: usageBy(records, func(r api.Activity) string { return r.Server }),
		Unused:  []api.Unused{},
	}
	used := map[[2]string]bool{}
	for _, r := range records {
		used[[2]string{r.Server, r.Tool}] = true
	}
	for _, server := range servers {
		unused := api.Unused{Server: server.Name, All: true}
		for tool := range server.ToolSet.Enabled {
			if used[[2]string{server.Name, tool.Name}] {
				unused.All = false
			} else {
				unused.Tools, unused.Tokens = append(unused.Tools, tool.Name), unused.Tokens+tool.EstimatedTokens()
			}
		}
		if len(unused.Tools) > 0 {
			summary.Unused = append(summary.Unused, unused)
		}
	}
	return summary
}

// usageBy puts the most used first.
func usageBy(records []api.Activity, nameOf func(api.Activity) string) []api.Usage {
	totals := map[string]api.Usage{}
	for _, r := range records {
		u := totals[nameOf(r)]
		u.Name, u.Calls, u.DurationMs, u.Tokens = nameOf(r), u.Calls+1, u.DurationMs+r.DurationMs, u.Tokens+r.Tokens
		switch api.Status(r.Outcome) {
		case api.StatusError, api.StatusInvalid:
			u.Errors++
		case api.StatusDenied:
			u.Denied++
		}
		totals[u.Name] = u
	}
	usage := slices.AppendSeq([]api.Usage{}, maps.Values(totals))
	slices.SortFunc(usage, func(a, b api.Usage) int { return cmp.Or(b.Calls-a.Calls, strings.Compare(a.Name, b.Name)) })
	return usage
}
