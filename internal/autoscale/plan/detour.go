package plan

import "time"

// DetourMode says when a workload's Services should also lead to the waker.
type DetourMode int

const (
	// DetourOff is for a workload that a request must not wake now. Its connections are refused as usual.
	DetourOff DetourMode = iota
	// DetourIfUnready leads a Service to the waker while it has no ready pod.
	DetourIfUnready
	// DetourOn is for a workload that is asleep, or about to be.
	DetourOn
)

// WantedDetour is what the plan asks for a workload's Services. With no Services, nothing is kept for it.
type WantedDetour struct {
	Services []string
	Mode     DetourMode
}

// Detour is how a workload's Services stand with the waker.
type Detour struct {
	// Known is false until the Services have been read, and the wakers asked. Nothing else is set without it.
	Known bool
	// Problem says why some request could not wake the workload, and the fix. It is a whole sentence.
	Problem string
	// Warnings name what is not held though the rest is, such as a UDP port. Each is a whole sentence.
	Warnings []string
	// InPlaceSince is when every Service came to lead to a waker that listens for it. It is zero while one does not, and unless the mode is DetourOn.
	InPlaceSince time.Time
	// Held is set while a connection waits for a pod.
	Held bool
	// LastUsed is when a waker last accepted a connection or passed on a byte for the workload, by this process's clock.
	LastUsed time.Time
}
