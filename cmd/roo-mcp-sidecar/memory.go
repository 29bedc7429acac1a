package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// The heap may grow to heapFloor, or by half of what is live up to maxSlack, or
	// by a tenth. The default would collect a small heap on nearly every call, and
	// double a large one, which is mostly results and costs little to scan.
	heapFloor = 12 << 20
	maxSlack  = 32 << 20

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
		live := max(metric("/gc/heap/live:bytes"), 1)
		goal := max(heapFloor, live+min(live/2, maxSlack), live+live/10)
		wanted := min(100*goal/live-100, 300) // at 300 the runtime's own floor equals ours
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
