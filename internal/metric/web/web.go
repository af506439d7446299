// Package web reads a value from the answer to an HTTP request.
package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"k8s.io/client-go/util/jsonpath"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/metric/egress"
)

const (
	wholeDocument = "{$}"
	// Each union and each descent multiplies the matches, and the library collects them all.
	maxPathCommas, maxPathDescents = 8, 1
)

// Reading is a decoded JSON value, or the text of an answer that is not JSON.
type Reading struct {
	Value any
	// Text is the value as JSON, or the answer itself.
	Text string
}

// Read sends the request that spec describes. prepare adds the headers and credentials.
func Read(ctx context.Context, client *http.Client, spec *v1alpha1.WebMetric, prepare func(*http.Request) error) (Reading, error) {
	path, err := parsePath(spec.JSONPath)
	if err != nil {
		return Reading{}, fmt.Errorf("jsonPath: %w", err)
	}
	req, err := newRequest(ctx, spec)
	if err != nil {
		return Reading{}, err
	}
	if err := prepare(req); err != nil {
		return Reading{}, err
	}
	if len(spec.JSONBody) > 0 && req.Header.Get("Content-Type") == "" {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := egress.Do(client, req)
	switch {
	case err != nil:
		return Reading{}, err
	case !resp.OK():
		return Reading{}, fmt.Errorf("%s: %s", req.URL.Host, resp.StatusText())
	}
	return path.pick(bytes.TrimPrefix(resp.Body, []byte("\ufeff")))
}

func newRequest(ctx context.Context, spec *v1alpha1.WebMetric) (*http.Request, error) {
	method := strings.ToUpper(cmp.Or(strings.TrimSpace(spec.Method), http.MethodGet))
	body := spec.Body + string(spec.JSONBody)
	address, err := egress.ParseURL(spec.URL)
	switch {
	case err != nil:
		return nil, fmt.Errorf("url: %w", err)
	case !slices.Contains([]string{http.MethodGet, http.MethodPost, http.MethodPut}, method):
		return nil, fmt.Errorf("method: %q is not GET, POST or PUT", spec.Method)
	case spec.Body != "" && len(spec.JSONBody) > 0:
		return nil, errors.New("body and jsonBody exclude each other")
	case body != "" && method == http.MethodGet:
		return nil, errors.New("method: must be POST or PUT to send a body or jsonBody")
	}
	req, err := http.NewRequestWithContext(ctx, method, address.String(), strings.NewReader(body))
	if err != nil {
		return nil, egress.Describe(err)
	}
	return req, nil
}

type path struct {
	source string
	parsed *jsonpath.JSONPath
}

func parsePath(source string) (path, error) {
	source = cmp.Or(strings.TrimSpace(source), wholeDocument)
	// Outside braces the library takes a path for literal text, and would return it as the result.
	if !strings.Contains(source, "{") {
		source = "{" + source + "}"
	}
	parsed := jsonpath.New("").AllowMissingKeys(true)
	switch {
	case !strings.HasPrefix(source, "{") || parsed.Parse(source) != nil:
		return path{}, errors.New("is not a path such as {$.items[0].value}")
	case strings.Count(source, ",") > maxPathCommas || strings.Count(source, "..") > maxPathDescents:
		return path{}, fmt.Errorf("may hold at most %d commas and %d recursive descent", maxPathCommas, maxPathDescents)
	}
	return path{source, parsed}, nil
}

func (p path) pick(body []byte) (Reading, error) {
	var value any
	switch isJSON := json.Unmarshal(body, &value) == nil; {
	case !isJSON && p.source == wholeDocument:
		text := strings.TrimSpace(string(body))
		return Reading{Value: text, Text: text}, nil
	case !isJSON:
		return Reading{}, fmt.Errorf("no data: the answer is not JSON, so jsonPath `%s` matches nothing", p.source)
	case p.source != wholeDocument:
		matches, err := p.parsed.FindResults(value)
		// The library's errors print the document, and mostly say that an index or a type is not there.
		if err != nil || len(matches) == 0 || len(matches[0]) == 0 || !matches[0][0].IsValid() {
			return Reading{}, fmt.Errorf("%w: jsonPath `%s` matches nothing in the answer", egress.ErrNoData, p.source)
		}
		value = matches[0][0].Interface()
	}
	text, err := json.Marshal(value)
	return Reading{Value: value, Text: string(text)}, err
}
