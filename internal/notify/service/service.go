// Package service delivers notifications. Each service takes the options that Argo Rollouts' service of the same kind takes.
package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/internal/metric/egress"
	"evenkeel.dev/evenkeel/internal/notify/message"
)

// Service delivers to one configured destination. It is safe for concurrent use.
// A call makes one attempt, never sleeps, and ends when its context does. Its error holds no secret.
type Service interface {
	// Send delivers what templates made.
	Send(ctx context.Context, recipient string, m message.Message) error
	// Tell delivers a built-in notice.
	Tell(ctx context.Context, recipient string, n message.Notice) error
}

// config is what every kind of service is made from.
type config struct {
	name    string
	options []byte
	guard   egress.Guard
}

var kinds = map[string]func(config) (Service, error){
	"alertmanager":    newAlertmanager,
	"email":           newEmail,
	"github":          newGitHub,
	"googlechat":      newGoogleChat,
	"grafana":         newGrafana,
	"mattermost":      newMattermost,
	"opsgenie":        newOpsgenie,
	"pagerdutyv2":     newPagerDuty,
	"slack":           newSlack,
	"teams-workflows": newTeams,
	"telegram":        newTelegram,
	"webhook":         newWebhook,
}

// Kinds lists the kinds of service that New can make, sorted.
func Kinds() []string { return slices.Sorted(maps.Keys(kinds)) }

// New makes a service, without any I/O. References to secrets in the options must already be replaced.
// Every connection that the service makes passes guard.
func New(kind, name string, optionsJSON []byte, guard egress.Guard) (Service, error) {
	build, ok := kinds[kind]
	if !ok {
		return nil, fmt.Errorf("services of type %q are not supported; use one of %s", kind, strings.Join(Kinds(), ", "))
	}
	return build(config{name: name, options: optionsJSON, guard: guard})
}

// Ignored lists the options that are set, and that Argo Rollouts carries out and Evenkeel does not.
func Ignored(kind string, optionsJSON []byte) []string {
	var options map[string]json.RawMessage
	if json.Unmarshal(optionsJSON, &options) != nil {
		return nil // New reports it.
	}
	// Connections are pooled in one way for all services, and the caller does the retrying.
	ignored := []string{"idleConnTimeout", "maxConnsPerHost", "maxIdleConns", "maxIdleConnsPerHost"}
	if kind == "webhook" {
		ignored = append(ignored, "retryMax", "retryWaitMax", "retryWaitMin")
	}
	var found []string
	for _, option := range slices.Sorted(maps.Keys(options)) {
		if slices.ContainsFunc(ignored, func(name string) bool { return strings.EqualFold(name, option) }) {
			found = append(found, option)
		}
	}
	return found
}

// read decodes the options. As in Argo Rollouts, a number or a boolean will do for a string.
// The decoder's own errors can quote a value, so they are not passed on.
func (c config) read(options any) error {
	err := yaml.Unmarshal(c.options, options)
	if err == nil {
		return nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Errorf("option %s has the wrong type: it must be %s", wrong.Field, typeInWords(wrong.Type))
	}
	return errors.New("the options must be a map from names to values")
}
