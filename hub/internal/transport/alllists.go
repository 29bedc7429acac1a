package transport

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"
)

// Lists is all that a server offers. Each item is valid JSON, as it was sent.
type Lists struct {
	Tools, Resources, Templates, Prompts []json.RawMessage
	Warnings                             []string
}

// Lists asks the server for every list that it advertises. Only a failure to
// list the tools is an error; other trouble becomes a warning.
func (s *Session) Lists(ctx context.Context) (Lists, error) {
	extrasCtx, stopExtras := context.WithCancel(ctx)
	defer stopExtras()
	var extras sync.WaitGroup
	var all [ListKinds]List
	for _, kind := range allLists[1:] {
		extras.Go(func() {
			var err error
			if all[kind], err = s.List(extrasCtx, kind); err != nil && extrasCtx.Err() != nil {
				all[kind].warn(listShapes[kind].method, "the server did not answer in time")
			} else if err != nil {
				all[kind].warn(listShapes[kind].method, "%v", err)
			}
		})
	}
	tools, err := s.List(ctx, Tools)
	if err != nil {
		return Lists{}, fmt.Errorf("listing tools: %w", err)
	}
	defer time.AfterFunc(5*time.Second, stopExtras).Stop()
	extras.Wait()
	for _, list := range all {
		tools.Warnings = append(tools.Warnings, list.Warnings...)
	}
	return Lists{tools.Items, all[Resources].Items, all[Templates].Items, all[Prompts].Items, tools.Warnings}, nil
}
