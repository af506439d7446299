package plan

import (
	"encoding/json"
	"maps"
	"time"

	"evenkeel.dev/evenkeel/internal/podconfig"
	"evenkeel.dev/evenkeel/internal/source"
)

// waits has the start of each wait that holds up a wake or a scale-up, by what it is for. It is kept on
// the HPA while there is any, so that a new leader carries them on. The wait for sleep is not among
// them: a leader must see for itself that a workload is idle.
type waits map[string]time.Time

// What a wait can be for, beside forValue.
const (
	forWaker   = "waker"
	forWarmPod = "warmPod"
)

// forValue names the wait for a query's value. An edit of the query starts another.
func forValue(question source.Question) string { return "value-" + podconfig.ShortSum(question) }

// waitsOf returns none for an HPA whose record is damaged. It leaves out a time at which no wait can have begun.
func waitsOf(hpa *HPA) (recorded waits) {
	if text := hpa.Annotations[keyWaits]; text == "" || json.Unmarshal([]byte(text), &recorded) != nil {
		return nil
	}
	maps.DeleteFunc(recorded, func(_ string, since time.Time) bool { return since.Unix() <= 0 || since.UTC().Year() > 9999 })
	return recorded
}

func (w waits) String() string {
	text, _ := json.Marshal(w) // Each time is the present one, or was read from JSON.
	return string(text)
}

// resume has a wait recorded that this process has seen since some time. It returns when that began, which may be earlier.
func (p *Plan) resume(previous earlier, name string, since time.Time) time.Time {
	if recorded, found := previous.waits[name]; found && recorded.Before(since) {
		since = recorded
	}
	p.recordWait(name, since.Add(time.Second-1).Truncate(time.Second)) // Rounding must not shorten it.
	return since
}

// keepWait leaves the record of a wait as it is, for a process that cannot yet tell whether it goes on.
func (p *Plan) keepWait(previous earlier, name string) {
	if recorded, found := previous.waits[name]; found {
		p.recordWait(name, recorded)
	}
}

func (p *Plan) recordWait(name string, since time.Time) {
	if p.waits == nil {
		p.waits = waits{}
	}
	p.waits[name] = since.UTC()
}
