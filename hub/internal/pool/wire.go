package pool

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net"
	"sync"

	"roo-mcp-sidecar/hub/internal/server"
)

const (
	maxFramePart = 1 << 30
	// maxBacklog is how many frames may wait before logs and progress are dropped.
	maxBacklog = 1024
)

// A frame is one message between a caller and the pool process: two lengths, this
// as JSON, and the payload untouched. A connection holds one server, so its end
// says all that a killed process cannot. Only the same release reads the same
// pool, except for List, Stop and Running, which must stay as they are.
type frame struct {
	ID uint64 `json:",omitempty"` // of the request that it is, or is about

	// To the pool.
	Attach  *Ticket         `json:",omitempty"`
	Update  *Terms          `json:",omitempty"`
	Wake    bool            `json:",omitempty"`
	Request *server.Request `json:",omitempty"`
	Cancel  bool            `json:",omitempty"`
	Release *Parting        `json:",omitempty"`
	Retire  *Ticket         `json:",omitempty"`
	List    bool            `json:",omitempty"`
	Stop    *string         `json:",omitempty"`

	// To a caller.
	Status    *server.Status   `json:",omitempty"` // with its lists as payload, if they are new
	Log       *server.Line     `json:",omitempty"`
	Updated   *string          `json:",omitempty"`
	Progress  *server.Progress `json:",omitempty"`
	Reply     *outcome         `json:",omitempty"`
	Withdrawn uint64           `json:",omitempty"` // a question
	Restarted *bool            `json:",omitempty"` // the server has ended
	Running   []Running        `json:",omitempty"`

	// Both ways.
	Question uint64   `json:",omitempty"`
	Answer   *outcome `json:",omitempty"` // to Question
	Ping     bool     `json:",omitempty"`

	payload []byte
	written func() // called as it leaves the backlog
}

// An outcome is an error, or none, as it crosses the socket.
type outcome struct {
	Failed              bool   `json:",omitempty"`
	Text                string `json:",omitempty"`
	NotSent, Superseded bool   `json:",omitempty"`
}

func outcomeOf(err error) *outcome {
	if err == nil {
		return &outcome{}
	}
	return &outcome{true, err.Error(), errors.Is(err, server.ErrNotSent), errors.Is(err, server.ErrSuperseded)}
}

func (o *outcome) err() error {
	switch {
	case o.Superseded:
		return server.ErrSuperseded
	case o.NotSent:
		return &server.MaskedError{Text: o.Text, Kind: server.ErrNotSent}
	case o.Failed:
		return errors.New(o.Text)
	}
	return nil
}

// A wire is one end of a connection. Sending never blocks, so a peer that stops
// reading holds up nobody else.
type wire struct {
	conn   net.Conn
	reader *bufio.Reader

	mu      sync.Mutex
	backlog []*frame
	waiting chan struct{}
	closing bool
	// status is sent ahead of the backlog, and only at its latest.
	status func() *frame
}

func newWire(conn net.Conn) *wire {
	w := &wire{conn: conn, reader: bufio.NewReader(conn), waiting: make(chan struct{}, 1)}
	go w.write()
	return w
}

func (w *wire) queue(add func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closing {
		add()
		signal(w.waiting)
	}
}

func (w *wire) send(f *frame) { w.queue(func() { w.backlog = append(w.backlog, f) }) }

// offer is send for what can be missed.
func (w *wire) offer(f *frame) {
	w.queue(func() {
		if len(w.backlog) < maxBacklog {
			w.backlog = append(w.backlog, f)
		}
	})
}

// finish closes the connection after what has been sent.
func (w *wire) finish() { w.queue(func() { w.closing = true }) }

// close gives up what has not been sent.
func (w *wire) close() {
	w.finish()
	_ = w.conn.Close()
}

func (w *wire) write() {
	defer w.close()
	for closing := false; !closing; {
		<-w.waiting
		w.mu.Lock()
		frames, status := w.backlog, w.status
		w.backlog, w.status, closing = nil, nil, w.closing
		w.mu.Unlock()
		if status != nil {
			frames = append([]*frame{status()}, frames...)
		}
		var parts net.Buffers
		for _, f := range frames {
			if f.written != nil {
				f.written()
			}
			head, err := json.Marshal(f)
			if err != nil {
				return
			}
			lengths := binary.BigEndian.AppendUint32(make([]byte, 0, 8+len(head)), uint32(len(head)))
			if parts = append(parts, append(binary.BigEndian.AppendUint32(lengths, uint32(len(f.payload))), head...)); len(f.payload) > 0 {
				parts = append(parts, f.payload)
			}
		}
		if _, err := parts.WriteTo(w.conn); err != nil {
			return
		}
	}
}

func (w *wire) read() (*frame, error) {
	var lengths [8]byte
	if _, err := io.ReadFull(w.reader, lengths[:]); err != nil {
		return nil, err
	}
	head, payload := binary.BigEndian.Uint32(lengths[:4]), binary.BigEndian.Uint32(lengths[4:])
	if max(head, payload) > maxFramePart {
		return nil, errors.New("the frame is too large")
	}
	data := make([]byte, int(head)+int(payload))
	if _, err := io.ReadFull(w.reader, data); err != nil {
		return nil, err
	}
	f := &frame{}
	if payload > 0 {
		f.payload = data[head:]
	}
	return f, json.Unmarshal(data[:head], f)
}

// A ledger holds what is open on a connection, by number.
type ledger[T any] struct {
	mu   sync.Mutex
	last uint64
	open map[uint64]T
}

// add files a value under id, or under a new number for 0.
func (l *ledger[T]) add(id uint64, value T) uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if id == 0 {
		l.last++
		id = l.last
	}
	if l.open == nil {
		l.open = map[uint64]T{}
	}
	l.open[id] = value
	return id
}

// with runs use under the lock, so never once remove has returned.
func (l *ledger[T]) with(id uint64, use func(T)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if value, ok := l.open[id]; ok {
		use(value)
	}
}

func (l *ledger[T]) remove(id uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.open, id)
}
