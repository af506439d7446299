package plan

import (
	"encoding/json"
	"strings"
	"time"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/hpa"
)

// What Evenkeel records on its HPAs. Every later version must read these.
const (
	statusPrefix = "status." + annotation.Domain + "/"
	// keyRecord holds a record as JSON.
	keyRecord = statusPrefix + "settings"
	// keyAsleep holds the time at which Evenkeel chose to scale the workload to zero.
	keyAsleep = hpa.KeyAsleep
	// keyWarmingUp holds the usual maximum while a warm-up lowers it.
	keyWarmingUp = hpa.KeyWarmingUp
	// keyFallback is present while fallbackReplicas is the floor.
	keyFallback = hpa.KeyFallback
	// keyWaits holds waits as JSON.
	keyWaits = hpa.KeyWaits
	// keyToleranceDropped is present when the server did not store tolerance.
	keyToleranceDropped = statusPrefix + "toleranceDropped"

	// adapterPrefix starts the key under which kube-metrics-adapter finds a query.
	adapterPrefix = "metric-config.external.prometheus-query.prometheus/"
)

// record is the last good settings of a workload, in the annotations' own grammar.
type record struct {
	Keys      annotation.Keys `json:"keys"`
	Namespace annotation.Keys `json:"namespace,omitempty"`
	// Size is what a workload with no bounds wakes to.
	Size int32 `json:"size,omitempty"`
}

// recordOf returns an empty record for an HPA that has none or a damaged one.
func recordOf(hpa *HPA) record {
	var r record
	if hpa == nil || json.Unmarshal([]byte(hpa.Annotations[keyRecord]), &r) != nil {
		return record{}
	}
	return r
}

func (r record) String() string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(r) // Maps of strings always encode.
	return strings.TrimSpace(text.String())
}

func (r record) settings() *annotation.Autoscaling {
	settings, _ := annotation.Parse(annotation.Input{Keys: r.Keys, Namespace: r.Namespace, Sources: annotation.Sources{Unknown: true}})
	return settings
}

// Recorded returns the last good settings that an HPA of ours carries, or nil.
func Recorded(hpa *HPA) *annotation.Autoscaling { return recordOf(hpa).settings() }

// Managed reports whether the HPA is one that Evenkeel keeps.
func Managed(hpa *HPA) bool { return labelled(hpa) && hpa.Annotations[keyRecord] != "" }

// Asleep reports whether the HPA, which may be nil, says that its workload's zero is Evenkeel's.
func Asleep(hpa *HPA) bool { return hpa != nil && hpa.Annotations[keyAsleep] != "" }

// AsleepSince returns when Evenkeel chose that zero, or the zero time.
func AsleepSince(hpa *HPA) time.Time {
	since, _ := time.Parse(time.RFC3339, hpa.Annotations[keyAsleep]) // Unreadable is unknown.
	return since
}

// WarmingUp reports whether the HPA's maximum is held down while new pods warm up.
func WarmingUp(hpa *HPA) bool { return hpa.Annotations[keyWarmingUp] != "" }

// InFallback reports whether the HPA's minimum is fallbackReplicas.
func InFallback(hpa *HPA) bool { return hpa.Annotations[keyFallback] != "" }

// KeyNotified names the trouble that a message has told of. The notification controller keeps it.
const KeyNotified = statusPrefix + "notified"

// managedKey reports whether an annotation on an HPA is this planner's to set and remove.
func managedKey(key string) bool {
	return strings.HasPrefix(key, statusPrefix) && key != KeyNotified || strings.HasPrefix(key, adapterPrefix)
}
