package annotation

import "time"

// WakeOnRequest reports whether ks have that key. With no other, a workload has no HPA to show that it may sleep.
func (ks Keys) WakeOnRequest() bool {
	return len(ks.filter(func(k key) bool { return k.is(fieldWakeOn) })) > 0
}

// AwakeUntil returns the time in that key among ks. It is zero if there is none, or if it cannot be read.
func AwakeUntil(ks Keys) time.Time {
	var r reader
	r.add(ks.filter(func(k key) bool { return k.is(fieldAwakeUntil) }), "")
	until, _ := read(&r, r.group(subject{})[fieldAwakeUntil], parseTime)
	return until
}
