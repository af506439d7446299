package provider

import "evenkeel.dev/evenkeel/api/rollouts/v1alpha1"

// A workload that may sleep can go without traffic for days, and its metrics then have no data.
// That says nothing about its release, so the runs of such a release wait for data where others end.
const (
	// KeyWaitsForData is the annotation of such a run. Its value is "true".
	KeyWaitsForData = "status.evenkeel.dev/waitsForData"
	// KeyNoData is in the metadata of an unfinished measurement that found no data when it was last tried.
	KeyNoData = "noData"
)

// NoData returns the measurement for an attempt that found no data, where Request.WaitsForData is set.
func NoData(message string) v1alpha1.Measurement {
	return v1alpha1.Measurement{Phase: v1alpha1.AnalysisPhasePending, Message: message, Metadata: map[string]string{KeyNoData: "true"}}
}

// AwaitsData reports whether a measurement, which may be nil, is unfinished for lack of data.
func AwaitsData(m *v1alpha1.Measurement) bool {
	return m != nil && !m.Phase.Final() && m.Metadata[KeyNoData] != ""
}
