package egress

import (
	"errors"
	"net/http"
	"testing"
)

func FuzzRateLimit(f *testing.F) {
	f.Add("Mon, 04 Jan 2027 09:00:00 GMT", "Mon, 04 Jan 2027 09:00:30 GMT", "1799053260")
	f.Add("", "-Inf", "1e400")
	f.Fuzz(func(t *testing.T, date, retryAfter, reset string) {
		header := http.Header{"Date": {date}, "Retry-After": {retryAfter}, "X-Ratelimit-Reset": {reset}}
		limit, limited := errors.AsType[*RateLimitError](RateLimit(&http.Response{StatusCode: http.StatusTooManyRequests, Header: header}))
		if !limited || limit.Reset < 0 || limit.Reset > MaxReset {
			t.Errorf("got %+v, want a wait of at most %s", limit, MaxReset)
		}
	})
}
