package annotation

// WakeOnRequest reports whether ks have that key. With no other, a workload has no HPA to show that it may sleep.
func (ks Keys) WakeOnRequest() bool {
	return len(ks.filter(func(k key) bool { return k.is(fieldWakeOn) })) > 0
}
