// Package prometheus is the client for Prometheus's query API that analysis and autoscaling share.
//
// Each query is bounded in time and in response size. Errors hold no credentials, and the same
// problem always reads the same, so they can go into status and Events as they are.
package prometheus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"evenkeel.dev/evenkeel/internal/metric/egress"
)

// DefaultTimeout bounds a query when nothing else does.
const DefaultTimeout = 30 * time.Second

// Options says how to reach a server.
type Options struct {
	// HTTP sends the requests, and so decides on TLS, redirects and which addresses may be dialled.
	HTTP *http.Client
	// Authorize, if set, adds credentials to each request just before it is sent.
	Authorize func(*http.Request) error
	// Timeout bounds each query. Zero means DefaultTimeout.
	Timeout time.Duration
}

// Client queries one server. It is safe for concurrent use.
type Client struct {
	base *url.URL
	opts Options
}

// New returns a client for the server at address, which may have a path prefix and query parameters.
func New(address string, opts Options) (*Client, error) {
	base, err := egress.ParseURL(address)
	if err != nil {
		return nil, err
	}
	opts.Timeout = cmp.Or(opts.Timeout, DefaultTimeout)
	return &Client{base: base, opts: opts}, nil
}

// Range is the span and resolution of a range query.
type Range struct {
	Start, End time.Time
	Step       time.Duration
}

// Query evaluates query at the server's present time.
func (c *Client) Query(ctx context.Context, query string) (Result, error) {
	return c.call(ctx, "api/v1/query", url.Values{"query": {query}})
}

// QueryRange evaluates query at each step of r.
func (c *Client) QueryRange(ctx context.Context, query string, r Range) (Result, error) {
	return c.call(ctx, "api/v1/query_range", url.Values{
		"query": {query},
		"start": {seconds(r.Start.UnixMilli())},
		"end":   {seconds(r.End.UnixMilli())},
		"step":  {seconds(r.Step.Milliseconds())},
	})
}

func seconds(millis int64) string { return strconv.FormatFloat(float64(millis)/1000, 'f', -1, 64) }

func (c *Client) call(ctx context.Context, path string, form url.Values) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, c.opts.Timeout)
	defer cancel()
	resp, secrets, err := c.send(ctx, http.MethodPost, path, form)
	if err == nil && refusesPost(resp.Status) {
		resp, secrets, err = c.send(ctx, http.MethodGet, path, form)
	}
	switch {
	case errors.Is(err, egress.ErrTooLarge):
		return Result{}, fmt.Errorf("%w; return fewer series, for example with sum()", err)
	case err != nil:
		return Result{}, err
	}
	result, err := decode(resp, secrets)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", c.base.Host, err)
	}
	return result, nil
}

// refusesPost recognises the answers of proxies that pass only GET requests on.
func refusesPost(status int) bool {
	return status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented || status == http.StatusForbidden
}

// send also returns the credentials that went out, because servers repeat them in complaints.
func (c *Client) send(ctx context.Context, method, path string, form url.Values) (egress.Response, []string, error) {
	target, body := c.base.JoinPath(path), form.Encode()
	if method == http.MethodGet {
		target.RawQuery, body = strings.TrimPrefix(target.RawQuery+"&"+body, "&"), ""
	}
	req, err := http.NewRequestWithContext(ctx, method, target.String(), strings.NewReader(body))
	if err != nil {
		return egress.Response{}, nil, egress.Describe(err)
	}
	req.Header.Set("Accept", "application/json")
	if method == http.MethodPost {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		// A query changes nothing. This mark is not sent; it lets net/http retry on an idle connection that the server had closed.
		req.Header["Idempotency-Key"] = nil
	}
	if c.opts.Authorize != nil {
		if err := c.opts.Authorize(req); err != nil {
			return egress.Response{}, nil, err
		}
	}
	resp, err := egress.Do(c.opts.HTTP, req)
	return resp, egress.Credentials(req), err
}
