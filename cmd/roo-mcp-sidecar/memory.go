package main

import (
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
)

// releaseMemoryWhenQuiet hands back what a start or a large result needed: every agent
// has a sidecar, and the runtime would take minutes. An idle process sets no timer.
func releaseMemoryWhenQuiet() {
	var releasedAt atomic.Uint64
	quiet := time.AfterFunc(time.Hour, func() {
		var now runtime.MemStats
		runtime.ReadMemStats(&now)
		if now.TotalAlloc-releasedAt.Load() > 2<<20 {
			releasedAt.Store(now.TotalAlloc)
			runtime.GC() // pools are emptied by the second cycle
			debug.FreeOSMemory()
		}
	})
	var afterEachCycle func(struct{})
	afterEachCycle = func(struct{}) {
		quiet.Reset(time.Second)
		runtime.AddCleanup(new(*byte), afterEachCycle, struct{}{})
	}
	afterEachCycle(struct{}{})
}
