package webviewmsg

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"roo-mcp-sidecar/hub/api"
	"roo-mcp-sidecar/prompt/rawjson"
)

const (
	keptCalls          = 50
	repeatedBytes      = 10_000    // a longer response is posted only once
	keptTextBytes      = 20_000    // of arguments, and of an output that has made room
	longestUsualOutput = 256 << 10 // more than the hub gives unless maxResultChars is raised
	keptResultBytes    = 8 << 20   // across all calls but the last to finish
)

// executionStatus is Roo's report on a call that was sent.
type executionStatus struct {
	ExecutionID string `json:"executionId"`
	Status      string `json:"status"`
	ServerName  string `json:"serverName,omitempty"`
	ToolName    string `json:"toolName,omitempty"`
	Response    string `json:"response,omitempty"`
	Error       string `json:"error,omitempty"`
}

// Report is the hub's OnExecution. It posts only for the steps that the call's
// own goroutine reports, so a slow host holds up that call and no server.
func (v *View) Report(e api.Execution) {
	if strings.HasPrefix(e.ID, documentReadPrefix) {
		return
	}
	v.calls.note(e)
	if v.host.OmitStatus {
		return
	}
	post := func(status executionStatus) {
		status.ExecutionID = e.ID
		v.host.Post(StatusPost{Type: "mcpExecutionStatus", Text: string(rawjson.MustMarshal(status))})
	}
	if e.Phase == api.PhaseStarted {
		post(executionStatus{Status: "started", ServerName: e.Server, ToolName: e.Tool})
	}
	if e.Phase != api.PhaseFinished || !e.Sent {
		return
	}
	if e.Answered {
		post(executionStatus{Status: "output", Response: e.Result.Text})
	}
	switch {
	case e.Result.Status != api.StatusCompleted:
		post(executionStatus{Status: "error", Error: e.Result.Text})
	case e.Answered && len(e.Result.Text) > repeatedBytes:
		post(executionStatus{Status: "completed"}) // Roo's view keeps the output
	default:
		post(executionStatus{Status: "completed", Response: e.Result.Text})
	}
}

// recentCalls are kept here, not in the view, since a hidden view is unloaded.
type recentCalls struct {
	changed chan struct{}

	mu      sync.Mutex
	calls   []*keptCall // oldest first
	watched bool        // a view has launched
	due     bool        // the view has not been sent the latest change
}

type keptCall struct {
	RecentCall
	finished, posted bool
}

func (r *recentCalls) note(e api.Execution) {
	r.mu.Lock()
	defer r.mu.Unlock()
	call := r.open(e.ID)
	call.ServerName, call.ToolName, call.URI = e.Server, e.Tool, e.URI
	call.Arguments, call.posted = cut(e.Arguments), false
	switch e.Phase {
	case api.PhasePreview, api.PhaseAsking:
		call.Status = string(e.Phase)
	case api.PhaseStarted:
		call.Status, call.StartedAt = "running", time.Now().UnixMilli()
	case api.PhaseProgress:
		call.Status, call.Progress = "running", new(e.Progress)
	case api.PhaseFinished:
		call.Status, call.finished, call.Progress = string(e.Result.Status), true, nil
		call.Output, call.AppNote = cmp.Or(e.Result.Summary, e.Result.Text), e.Result.AppNote
		call.OutputFile, call.Files, call.Images = e.Result.OutputFile, e.Result.Files, e.Result.Images
		if e.Result.Cancelled {
			call.Status = "cancelled"
		}
		if e.Sent {
			call.DurationMs = time.Now().UnixMilli() - call.StartedAt
		}
		r.makeRoom(call)
	}
	r.signal()
}

// open returns the call of an id, which starts afresh if the id is used again.
func (r *recentCalls) open(id string) *keptCall {
	if i := slices.IndexFunc(r.calls, func(c *keptCall) bool { return c.ExecutionID == id }); i >= 0 {
		if !r.calls[i].finished {
			return r.calls[i]
		}
		r.calls = slices.Delete(r.calls, i, i+1)
	}
	if len(r.calls) == keptCalls {
		// A running call stays if it can, since the list is where it is cancelled.
		isIdle := func(c *keptCall) bool { return c.finished || c.Status == string(api.PhasePreview) }
		i := max(0, slices.IndexFunc(r.calls, isIdle))
		r.calls = slices.Delete(r.calls, i, i+1)
	}
	call := &keptCall{RecentCall: RecentCall{ExecutionID: id, StartedAt: time.Now().UnixMilli()}}
	r.calls = append(r.calls, call)
	return call
}

// makeRoom keeps the latest result whole, and shrinks the oldest of the others.
func (r *recentCalls) makeRoom(latest *keptCall) {
	size := 0
	for _, call := range slices.Backward(r.calls) {
		if call == latest {
			continue
		}
		size += len(call.Output)
		for _, image := range call.Images {
			size += len(image)
		}
		if size > keptResultBytes {
			call.ImagesDropped += len(call.Images)
			call.Images = nil
			if len(call.Output) > longestUsualOutput {
				call.Output = cut(call.Output)
			}
		}
	}
}

func (r *recentCalls) showAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, call := range r.calls {
		call.posted = false
	}
	r.watched = true
	r.signal()
}

func (r *recentCalls) signal() {
	if r.watched && !r.due {
		r.due = true
		select {
		case r.changed <- struct{}{}:
		default:
		}
	}
}

func (r *recentCalls) drain() (post CallsPost, due bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.due {
		return post, false
	}
	post, r.due = CallsPost{Type: "mcpCalls", IDs: []string{}, Calls: []RecentCall{}}, false
	for _, call := range slices.Backward(r.calls) {
		post.IDs = append(post.IDs, call.ExecutionID)
		if !call.posted {
			shown := call.RecentCall
			shown.Arguments = api.FormatArguments(shown.Arguments)
			post.Calls, call.posted = append(post.Calls, shown), true
		}
	}
	return post, true
}

func cut[Text string | []byte](text Text) string {
	if len(text) <= keptTextBytes {
		return string(text)
	}
	return strings.ToValidUTF8(string(text[:keptTextBytes]), "") + "… (cut)"
}
