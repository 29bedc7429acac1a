package rpc

import "time"

const workerPatience = time.Second

// workers runs each piece of work at once, on a goroutine that has just done
// such work if one is free. A new goroutine would grow its stack several times
// on the way down the call path, which is a tenth of a small call's cost.
type workers chan func()

func (w workers) run(work func()) {
	select {
	case w <- work:
	default:
		go w.serve(work)
	}
}

func (w workers) serve(work func()) {
	for idle := time.NewTimer(workerPatience); ; {
		work()
		idle.Reset(workerPatience)
		select {
		case work = <-w:
		case <-idle.C:
			return
		}
	}
}
