package notify

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/inspect/view"
	"evenkeel.dev/evenkeel/internal/notify/config"
	"evenkeel.dev/evenkeel/internal/notify/message"
	"evenkeel.dev/evenkeel/internal/notify/outbox"
	"evenkeel.dev/evenkeel/internal/notify/plan"
)

// A workload has at most one open problem of each topic.
const (
	topicRelease     = "release"
	topicAutoscaling = "autoscaling"
)

// maxSentence bounds a sentence, which may repeat what a metric provider or a container runtime said.
const maxSentence = 600

var titles = map[plan.Kind]string{
	plan.Started:    "A release of %s has started",
	plan.Waiting:    "The release of %s is waiting for you",
	plan.Held:       "The release of %s is held by a freeze or a closed window",
	plan.Overridden: "Someone has overridden the freeze for the release of %s",
	plan.Promoted:   "The release of %s was promoted",
	plan.Aborted:    "The release of %s was aborted",
	plan.Stalled:    "The release of %s has stalled",
	plan.AtMaximum:  "%s is stuck at its maximum size",
	plan.Blind:      "%s cannot be autoscaled, because a metric has no value",
}

var recoveredTitles = map[string]string{
	topicRelease:     "%s is back on its stable revision",
	topicAutoscaling: "Autoscaling of %s is no longer held back",
}

// noticeOf words a built-in message.
func noticeOf(kind plan.Kind, topic string, account view.Account, now time.Time) *message.Notice {
	id, title := account.Workload, titles[kind]
	if kind == plan.Recovered {
		title = recoveredTitles[topic]
	}
	n := &message.Notice{
		Kind: string(kind), Namespace: id.Namespace, Workload: id.String(), Time: now.UTC().Truncate(time.Second),
		Title: fmt.Sprintf(title, id), Problem: kind.Problem(), Clears: kind.Clears(),
		Topic: id.Namespace + "/" + id.String() + "/" + topic,
	}
	var lines []string
	for _, sentence := range account.Sentences {
		text := strings.Join(strings.Fields(sentence.Text), " ")
		if letters := []rune(text); len(letters) > maxSentence {
			text = string(letters[:maxSentence]) + "…"
		}
		lines = append(lines, text)
		for _, command := range sentence.Commands {
			n.Commands = append(n.Commands, command.Line+"  # "+command.Effect)
		}
	}
	n.Cause = strings.Join(lines, "\n")
	n.Commands = append(n.Commands, account.Explain+"  # see where it stands now")
	return n
}

// address returns a built-in message for each destination. One whose service is missing fails when it is sent, and is told of then.
func (c *Controller) address(about corev1.ObjectReference, destinations []annotation.Destination, notice *message.Notice, occasion string) (messages []*outbox.Message) {
	set := c.configs.set(about.Namespace)
	for _, to := range destinations {
		m := &outbox.Message{About: about, Config: c.ConfigNamespace, To: to, Occasion: occasion, Notice: notice}
		if cfg, service, err := set.Find(to.Service); err == nil {
			m.Config, m.To.Service = cfg.Namespace, service.Name
		}
		messages = append(messages, m)
	}
	return messages
}

// TestNotices returns a made-up problem and its end, with which a user tries a service.
func TestNotices(namespace string, now time.Time) []message.Notice {
	problem := message.Notice{
		Kind: "test", Namespace: namespace, Workload: "configmap/" + config.ConfigMapName, Topic: namespace + "/test", Time: now.UTC().Truncate(time.Second),
		Title: "This is a test of Evenkeel's messages", Cause: "Someone ran evenkeel notifications test. Nothing is wrong.", Problem: true,
	}
	end := problem
	end.Title, end.Cause, end.Problem, end.Clears = "The test is over", "", false, true
	return []message.Notice{problem, end}
}
