// Package neterr puts the failure of an HTTP request in words for a person.
package neterr

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/url"
	"strings"
)

type explained struct {
	text  string
	cause error
}

func (e *explained) Error() string { return e.text }
func (e *explained) Unwrap() error { return e.cause }

// Explain describes an error of [net/http.Client.Do], or of reading a response. Of the address it names only the host,
// since the rest may hold a key.
func Explain(err error) error {
	host := "the server"
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if address, invalid := url.Parse(failed.URL); invalid == nil {
			host = address.Host
		}
		err = failed.Err
	}
	op, _ := errors.AsType[*net.OpError](err)
	lookup, _ := errors.AsType[*net.DNSError](err)
	certificate, _ := errors.AsType[*tls.CertificateVerificationError](err)
	network, _ := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case op != nil && op.Op == "proxyconnect":
		return &explained{"the proxy cannot be reached: check http.proxy or HTTPS_PROXY", err}
	case lookup != nil:
		return &explained{"the host " + lookup.Name + " was not found: check the address and the network", err}
	case network != nil && network.Timeout():
		return &explained{host + " did not answer in time", err}
	case op != nil && op.Op == "dial":
		return &explained{host + " cannot be reached: check the address, and that it is running", err}
	case certificate != nil:
		reason := strings.TrimPrefix(certificate.Err.Error(), "x509: ")
		return &explained{"the certificate of " + host + " is not trusted: " + reason, err}
	case op != nil && op.Op != "remote error", errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return &explained{"the connection to " + host + " was lost", err}
	}
	return err
}
