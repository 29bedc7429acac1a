package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"roo-mcp-sidecar/hub"
	"roo-mcp-sidecar/hub/api"
)

// slowAfter is when a start or a call begins to show its progress on a terminal.
const slowAfter = time.Second

// showStarts says what each slow start is waiting for, until the program ends.
func showStarts(h *hub.Hub) {
	time.Sleep(slowAfter)
	shown := map[string]string{}
	for {
		snapshot := h.Snapshot()
		for _, s := range snapshot.Servers {
			if line := cmp.Or(s.Problem.Message, "Starting…"); s.State == api.StateConnecting && line != shown[s.Name] {
				shown[s.Name] = line
				say(os.Stderr, "%s", faint(oneLine(s.Name+": "+line)))
			}
		}
		<-snapshot.Superseded()
	}
}

// showProgress reports on a slow call, on a terminal.
func showProgress(h *hub.Hub) {
	if !isTerminal(os.Stderr) {
		return
	}
	var mu sync.Mutex
	var shown time.Time
	waiting := map[string]*time.Timer{}
	h.Host.OnExecution = func(e api.Execution) {
		mu.Lock()
		defer mu.Unlock()
		if timer := waiting[e.ID]; timer != nil {
			timer.Stop()
		}
		switch p := e.Progress; {
		case e.Phase == api.PhaseStarted && e.Server != "":
			waiting[e.ID] = time.AfterFunc(2*slowAfter, func() {
				say(os.Stderr, "%s", faint("Waiting for "+oneLine(e.Server)+"…"))
			})
		case e.Phase == api.PhaseProgress && time.Since(shown) > slowAfter/2:
			shown = time.Now()
			count := strings.TrimSuffix(fmt.Sprintf("%g/%g", p.Progress, p.Total), "/0")
			say(os.Stderr, "%s", faint(oneLine(count+" "+p.Message)))
		}
	}
}
