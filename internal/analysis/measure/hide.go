package measure

import (
	"encoding/base64"
	"errors"
	"net/http"
	"slices"
	"strings"

	"evenkeel.dev/evenkeel/internal/analysis/template"
	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/metric/prometheus"
	"evenkeel.dev/evenkeel/internal/metric/queryapi"
)

// How much of a text goes into a run's status.
const (
	maxValueBytes   = 4096
	maxMessageBytes = 1024
	// These two are parts of a message, and leave room for the condition.
	maxQuotedBytes, maxQueryBytes = 200, 500
)

// withheld stands for the complaint of a parser, which may quote any fragment of its input.
const withheld = "the details are withheld, because they could show part of a Secret"

// show makes text fit to be stored. It masks first, because a cut could leave half a secret.
func (a *attempt) show(text string, limit int) string {
	text = egress.Mask(text, a.hidden)
	if len(text) > limit {
		text = text[:limit-len("…")] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

func holdsSecret(shown ...string) bool {
	return slices.ContainsFunc(shown, func(text string) bool { return strings.Contains(text, template.Hidden) })
}

// hideURL covers the parts of an address that are shown or sent apart from the whole.
func (a *attempt) hideURL(filled, shown string) {
	address, err := egress.ParseURL(filled)
	if err != nil {
		return
	}
	if !strings.Contains(shown, address.Host) {
		a.hidden = append(a.hidden, address.Host, address.Hostname())
	}
	if password, ok := address.User.Password(); ok {
		a.hidden = append(a.hidden, password, base64.StdEncoding.EncodeToString([]byte(address.User.Username()+":"+password)))
	}
}

// hideCredentials covers the tokens that authentication made, which no Secret holds in that form.
func (a *attempt) hideCredentials(req *http.Request) {
	if _, token, ok := strings.Cut(req.Header.Get("Authorization"), " "); ok {
		a.hidden = append(a.hidden, token)
	}
	a.hidden = append(a.hidden, req.Header.Get("X-Amz-Security-Token"))
}

// withhold drops what a server said about a query that holds a Secret.
func withhold(err error, shownQuery string) error {
	_, fromPrometheus := errors.AsType[*prometheus.QueryError](err)
	_, fromOthers := errors.AsType[*queryapi.QueryError](err)
	if (fromPrometheus || fromOthers) && holdsSecret(shownQuery) {
		return errors.New("query failed: " + withheld)
	}
	return err
}
