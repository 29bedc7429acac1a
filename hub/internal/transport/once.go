package transport

import (
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
)

// sendOnce keeps net/http from repeating a request that may have run, which it
// would do after some HTTP/2 stream errors or given an Idempotency-Key header.
// The bool tells whether the request got as far as a connection.
func sendOnce(client *http.Client, req *http.Request) (*http.Response, bool, error) {
	keyed := req.Header["Idempotency-Key"] != nil || req.Header["X-Idempotency-Key"] != nil
	var connected, stale, atRisk atomic.Bool
	traced := req.Clone(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false); stale.Store(false) },
		GotConn: func(info httptrace.GotConnInfo) {
			conn, multiplexed := info.Conn, false
			if secure, ok := conn.(*tls.Conn); ok {
				conn, multiplexed = secure.NetConn(), secure.ConnectionState().NegotiatedProtocol == "h2"
			}
			// net/http may not have noticed yet that the server has hung up. After
			// a write, nothing would tell that from a server that died of the request.
			if info.Reused && !multiplexed && hungUp(conn) {
				stale.Store(true)
				conn.Close()
				return
			}
			atRisk.Store(keyed || multiplexed)
			connected.Store(true)
		},
		GotFirstResponseByte: func() { atRisk.Store(false) }, // a redirect may need the body again
	}))
	traced.GetBody = func() (io.ReadCloser, error) {
		if atRisk.Load() {
			return nil, io.ErrUnexpectedEOF
		}
		return req.GetBody()
	}
	traced.Body, _ = req.GetBody() // it is in memory
	resp, err := client.Do(traced)
	if err != nil && stale.Load() {
		return sendOnce(client, req)
	}
	return resp, connected.Load(), err
}
