package rpc

// workers runs each piece of work at once, on a goroutine that has done such
// work before if one is free. A new goroutine would grow its stack several
// times on the way down the call path, which is a tenth of a small call's cost.
type workers struct {
	idle chan chan func()
	done <-chan struct{}
}

func newWorkers(done <-chan struct{}) workers {
	const maxIdle = 32
	return workers{make(chan chan func(), maxIdle), done}
}

func (w workers) run(work func()) {
	select {
	case inbox := <-w.idle:
		select {
		case inbox <- work:
			return
		case <-w.done:
		}
	default:
	}
	go w.serve(work)
}

func (w workers) serve(work func()) {
	for inbox := make(chan func()); ; {
		work()
		select {
		case w.idle <- inbox:
		default:
			return
		}
		select {
		case work = <-inbox:
		case <-w.done:
			return
		}
	}
}
