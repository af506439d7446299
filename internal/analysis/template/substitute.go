package template

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
)

const (
	// Hidden stands for the value of a Secret wherever users can look.
	Hidden = "*****"
	// maxExpandedBytes bounds what placeholders may add to one text.
	maxExpandedBytes = 1 << 20
)

// placeholder matches {{…}} without reaching past the end of a JSON string. Of three opening
// braces it takes the last two, as in the selector up{{{args.labels}}}.
var placeholder = regexp.MustCompile(`\{\{(?:[^"\\{]|\\.)*?\}\}`)

// secretOf returns the Secret that arg is read from, or nil.
func secretOf(arg v1alpha1.Arg) *v1alpha1.SecretKeyRef {
	if arg.ValueFrom == nil {
		return nil
	}
	return arg.ValueFrom.SecretKeyRef
}

// Substitute fills {{args.NAME}} into every string of a metric. It calls secret only for the
// Secrets that the metric uses. Values are never searched for further placeholders.
func Substitute(metric v1alpha1.Metric, args []v1alpha1.Arg, secret func(v1alpha1.SecretKeyRef) (string, error)) (v1alpha1.Metric, error) {
	encoded, err := json.Marshal(metric)
	if err != nil || !placeholder.Match(encoded) {
		return metric, err
	}
	text, err := Expand(string(encoded), func(name string) (string, error) {
		value, err := argValue(name, args, secret)
		quoted, _ := json.Marshal(value) // A string always encodes.
		return string(quoted[1 : len(quoted)-1]), err
	})
	if err != nil {
		return metric, err
	}
	var filled v1alpha1.Metric
	err = json.Unmarshal([]byte(text), &filled)
	return filled, err
}

func argValue(name string, args []v1alpha1.Arg, secret func(v1alpha1.SecretKeyRef) (string, error)) (string, error) {
	at := slices.IndexFunc(args, func(arg v1alpha1.Arg) bool { return "args."+arg.Name == name })
	switch {
	case !strings.HasPrefix(name, "args."):
		return "", fmt.Errorf("failed to resolve {{%s}}: only {{args.NAME}} can be used here", name)
	case at < 0:
		return "", fmt.Errorf("failed to resolve {{%s}}: declare it under spec.args", name)
	case secretOf(args[at]) != nil:
		return secret(*secretOf(args[at]))
	case args[at].Value == nil:
		return "", fmt.Errorf("failed to resolve {{%s}}: it has no value; a fieldRef works only in a Rollout's args", name)
	}
	return *args[at].Value, nil
}

// Expand replaces each {{ NAME }} in text with what lookup returns for NAME.
func Expand(text string, lookup func(name string) (string, error)) (string, error) {
	var (
		failure error
		added   int
	)
	expanded := placeholder.ReplaceAllStringFunc(text, func(match string) (value string) {
		if failure != nil {
			return ""
		}
		value, failure = lookup(strings.TrimSpace(match[2 : len(match)-2]))
		if added += len(value); added > maxExpandedBytes {
			failure = fmt.Errorf("the arguments add more than %d MiB", maxExpandedBytes>>20)
		}
		return value
	})
	return expanded, failure
}
