package main

import (
	"runtime"
	"runtime/debug"
	"time"
)

const (
	quietAfter   = time.Second
	worthFreeing = 2 << 20 // bytes allocated since the last time
)

// freeMemoryWhenQuiet hands back what a start or a large result needed. Every
// window has a sidecar, and the runtime would take minutes to do so. It follows
// the collector's own cycles, so an idle process sets no timer.
func freeMemoryWhenQuiet() {
	quiet := time.NewTimer(quietAfter)
	var afterEachCycle func(struct{})
	afterEachCycle = func(struct{}) {
		quiet.Reset(quietAfter)
		runtime.AddCleanup(new(*byte), afterEachCycle, struct{}{})
	}
	afterEachCycle(struct{}{})
	go func() {
		var stats runtime.MemStats
		for freedAt := uint64(0); ; {
			<-quiet.C
			if runtime.ReadMemStats(&stats); stats.TotalAlloc-freedAt > worthFreeing {
				freedAt = stats.TotalAlloc
				runtime.GC() // pools are emptied by the second cycle
				debug.FreeOSMemory()
			}
		}
	}()
}
