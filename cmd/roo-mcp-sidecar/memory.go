package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// The heap may grow to heapFloor, or to half again what is live. The default
	// would collect a small heap on nearly every call, and double a large one.
	heapFloor = 12 << 20

	quietAfter   = time.Second
	worthFreeing = 2 << 20 // bytes allocated since the last time
)

// manageMemory paces the collector, and hands back what a start or a large
// result needed: every window has a sidecar, and the runtime would take minutes.
// It follows the collector's own cycles, so an idle process sets no timer.
func manageMemory() {
	quiet, percent := time.NewTimer(quietAfter), uint64(0)
	var afterEachCycle func(struct{})
	afterEachCycle = func(struct{}) {
		// At 300 the runtime's own floor equals ours.
		wanted := min(max(100*heapFloor/max(metric("/gc/heap/live:bytes"), 1), 150), 400) - 100
		if wanted != percent && os.Getenv("GOGC") == "" {
			percent = wanted
			debug.SetGCPercent(int(percent))
		}
		quiet.Reset(quietAfter)
		runtime.AddCleanup(new(*byte), afterEachCycle, struct{}{})
	}
	afterEachCycle(struct{}{})
	go func() {
		for freedAt := uint64(0); ; {
			<-quiet.C
			if allocated := metric("/gc/heap/allocs:bytes"); allocated-freedAt > worthFreeing {
				freedAt = allocated
				runtime.GC() // pools are emptied by the second cycle
				debug.FreeOSMemory()
			}
		}
	}()
}

func metric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
