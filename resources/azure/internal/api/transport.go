package api

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"sync"
	"time"

	"azrig/internal/mask"
)

// RequestTimeout ends one try of a request whose connection has gone silent.
const RequestTimeout = 2 * time.Minute

func newHTTPClient(o Options) *http.Client {
	transport := o.Transport
	if transport == nil {
		transport = http.DefaultTransport
	}
	if o.Debug != nil {
		transport = &debugTransport{next: transport, log: o.Debug}
	}
	return &http.Client{Transport: transport}
}

// retryAfter returns the pause that a response asks for, or 0.
func retryAfter(resp *http.Response) time.Duration {
	if resp == nil {
		return 0
	}
	value := resp.Header.Get("Retry-After")
	if seconds, err := strconv.Atoi(value); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	return 0
}

type debugTransport struct {
	next http.RoundTripper

	mu  sync.Mutex // held while calling log
	log func(string)
}

// RoundTrip leaves out the query, where signatures are.
func (t *debugTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	start := time.Now()
	resp, err := t.next.RoundTrip(req)
	outcome := "no answer"
	if err == nil {
		outcome = strconv.Itoa(resp.StatusCode)
	}
	line := fmt.Sprintf("%s %s%s: %s in %s", req.Method, req.URL.Host, shownPath(req), outcome, time.Since(start).Round(time.Millisecond))
	if pause := retryAfter(resp); pause > 0 {
		line += fmt.Sprintf(", retry after %s", pause.Round(time.Second))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.log(line)
	return resp, err
}

type secretNameKey struct{}

// WithSecretName marks a context as that of requests whose path ends in a secret.
func WithSecretName(ctx context.Context) context.Context {
	return context.WithValue(ctx, secretNameKey{}, true)
}

// shownPath is a request's path as a debug line may have it.
func shownPath(req *http.Request) string {
	if req.Context().Value(secretNameKey{}) == nil {
		return req.URL.Path
	}
	return path.Dir(req.URL.EscapedPath()) + "/" + mask.Replacement
}
