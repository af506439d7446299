package measure

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/internal/metric/standin"
)

func TestNewAWSKeysAreUsedAfterOneRefusal(t *testing.T) {
	points := standin.CloudWatch{LookBack: 5 * time.Minute, Pages: map[string][]standin.CloudWatchPage{
		"a=good": {{Series: []standin.CloudWatchSeries{{ID: "a", Status: "Complete", Values: []float64{1}}}}},
	}}
	scalar := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"status": "success", "data": {"resultType": "scalar", "result": [1, "1"]}}`)
	})
	for service, c := range map[string]struct {
		server   http.Handler
		provider string
	}{
		"monitoring": {points, "cloudWatch: {metricDataQueries: [{id: a, expression: good}]}"},
		"aps":        {scalar, "prometheus: {query: up, address: https://aps-workspaces.eu-west-1.amazonaws.com}"},
	} {
		t.Run(service, func(t *testing.T) {
			var valid atomic.Pointer[standin.AWSKey]
			signed := func(r *http.Request) bool { return valid.Load().Signed("eu-west-1", service)(r) }
			local, file := standin.Serve(t, standin.Require(signed, c.server)), filepath.Join(t.TempDir(), "credentials")
			useAWS(t, local)
			t.Setenv("AWS_ACCESS_KEY_ID", "")
			t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
			rotate := func(key standin.AWSKey) {
				valid.Store(&key)
				if err := os.WriteFile(file, fmt.Appendf(nil, "[default]\naws_access_key_id=%s\naws_secret_access_key=%s\n", key.ID, key.Secret), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			m, metric := New(Options{}, nil), "{provider: {"+c.provider+"}}"
			m.verifying.Transport = onlyTo(strings.TrimPrefix(local, "http://"))

			rotate(standin.AWSKey{ID: "FIRST", Secret: "hush1"})
			match(t, "with the first key", take(t, m, metric), "Successful")
			rotate(standin.AWSKey{ID: "SECOND", Secret: "hush2"})
			match(t, "with the old key", take(t, m, metric), "Error")
			match(t, "with the new key", take(t, m, metric), "Successful")
		})
	}
}
