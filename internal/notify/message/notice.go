package message

import (
	"strings"
	"time"
)

// Notice is a built-in message, which needs no template. All of its text is users' text, and must stay text.
type Notice struct {
	// Kind is started, waiting, held, overridden, promoted, aborted, stalled, atMaximum, blind or recovered.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	// Workload is like "deployment/web".
	Workload string `json:"workload"`
	// Title is one plain sentence.
	Title string `json:"title"`
	// Cause is plain sentences, and may have several lines.
	Cause string `json:"cause,omitempty"`
	// Commands are what to run next.
	Commands []string `json:"commands,omitempty"`
	// Problem says that a person is needed.
	Problem bool `json:"problem,omitempty"`
	// Clears says that an earlier problem with the same Topic is over.
	Clears bool `json:"clears,omitempty"`
	// Topic is a stable identity, by which a pager groups and resolves alerts.
	Topic string    `json:"topic"`
	Time  time.Time `json:"time"`
}

// Where names the workload and its namespace.
func (n Notice) Where() string { return n.Workload + " in " + n.Namespace }

// String is the notice as plain text.
func (n Notice) String() string {
	paragraphs := []string{n.Title + "\n" + n.Where()}
	if n.Cause != "" {
		paragraphs = append(paragraphs, n.Cause)
	}
	if len(n.Commands) > 0 {
		paragraphs = append(paragraphs, "Next:\n  "+strings.Join(n.Commands, "\n  "))
	}
	return strings.Join(paragraphs, "\n\n")
}
