package dashboard

import (
	"net/http"

	"evenkeel.dev/evenkeel/internal/inspect/view"
)

// samplesFor returns what the request's visitor may see of a workload's history, which was sampled with the dashboard's own rights.
func (s *Server) samplesFor(r *http.Request, id view.ID) History {
	return s.history.of(id).within(visitorOf(r).source.Sight(id))
}

// within leaves out the values that may not be read, and the samples that would tell when those changed.
func (h History) within(sight view.Sight) History {
	if sight.HPA && sight.Revisions {
		return h
	}
	var seen History
	var last Sample
	for _, whole := range h.Samples {
		sample := Sample{At: whole.At, Unknown: whole.Unknown}
		if sight.HPA {
			sample.Bounded, sample.Min, sample.Max, sample.Loads = whole.Bounded, whole.Min, whole.Max, whole.Loads
		}
		if sight.Revisions {
			sample.Pods = whole.Pods
		}
		if !sample.repeats(last) {
			last, seen.Samples = sample, append(seen.Samples, sample)
		}
	}
	return seen
}
