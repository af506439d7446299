package annotation

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Each error in this file completes a sentence that starts with a key and its value.

const (
	maxSteps     = 100
	maxTemplates = 20
	// longestWait keeps a wait's seconds within a Rollout's 32-bit fields.
	longestWait = 365 * 24 * time.Hour

	stepsExample = `"10%, pause 5m, analysis error-rate, 50%, pause"`
)

// StepKind says what a step does.
type StepKind int

// The kinds of step.
const (
	SetWeight StepKind = iota
	TimedPause
	// ManualPause lasts until a user promotes.
	ManualPause
	RunAnalysis
)

// Step is one stage of a canary. Only the field of its kind is set.
type Step struct {
	Kind     StepKind
	Weight   int32
	Duration time.Duration
	Template Template
}

// Template names an AnalysisTemplate, or a ClusterAnalysisTemplate.
type Template struct {
	Name    string
	Cluster bool
}

// RouteKind is a kind of object that can split traffic.
type RouteKind string

// The kinds of route.
const (
	HTTPRoute RouteKind = "HTTPRoute"
	Ingress   RouteKind = "Ingress"
)

// Route names the object, in the workload's namespace, at which traffic is split.
type Route struct {
	Kind RouteKind
	Name string
}

func (r Route) String() string { return string(r.Kind) + " " + r.Name }

func parseSteps(text string) ([]Step, error) {
	list := items(text)
	switch {
	case len(list) == 0:
		return nil, errors.New("has no steps; write them like " + stepsExample)
	case len(list) > maxSteps:
		return nil, fmt.Errorf("has %d steps; use at most %d", len(list), maxSteps)
	}
	steps := make([]Step, len(list))
	for i, item := range list {
		var err error
		if steps[i], err = parseStep(item); err != nil {
			return nil, fmt.Errorf("has %q as step %d, which %w", shorten(item, 40), i+1, err)
		}
	}
	return steps, nil
}

func parseStep(text string) (Step, error) {
	if err := checkStepForm(text); err != nil {
		return Step{}, err
	}
	words := strings.Fields(text)
	verb, rest := strings.ToLower(words[0]), strings.Join(words[1:], " ")
	switch {
	case verb == "pause" && rest == "":
		return Step{Kind: ManualPause}, nil
	case verb == "pause":
		wait, err := parseWait(rest)
		return Step{Kind: TimedPause, Duration: wait}, err
	case verb == "analysis" && len(words) != 2:
		return Step{}, errors.New(`needs the name of one template, like "analysis error-rate"`)
	case verb == "analysis":
		template, err := parseTemplate(rest)
		return Step{Kind: RunAnalysis, Template: template}, err
	case strings.ContainsAny(verb[:1], "0123456789.+-"):
		weight, err := parseWeight(text)
		return Step{Kind: SetWeight, Weight: weight}, err
	}
	if meant := Meant(verb, "pause", "analysis"); meant != "" {
		return Step{}, fmt.Errorf("is not a step; did you mean %q?", shorten(strings.TrimSpace(meant+" "+rest), 80))
	}
	return Step{}, errors.New(`is not a step; write "N%", "pause", "pause DURATION" or "analysis TEMPLATE"`)
}

var (
	// punctuatedStep matches "pause: 5m", "pause(5m)", "pause5m" and "analysis=errors".
	punctuatedStep = regexp.MustCompile(`(?i)^(?:(pause|analysis)\s*[:=(]\s*(.*?)\)?|(pause)(\d.*))$`)
	weightStep     = regexp.MustCompile(`(?i)^(?:set)?weight[\s:=(]*(\d{1,3})`)
	// joinedSteps matches a second step after a pause, or after something other than a comma.
	joinedSteps = regexp.MustCompile(`(?i);|->|→|^pause\s.*(%|\b(pause|analysis)\b)`)
)

// checkStepForm names the mistake in a step that is written as in a Rollout's YAML, or that runs into the next.
func checkStepForm(text string) error {
	if joinedSteps.MatchString(text) {
		return errors.New("is more than one step; put commas between steps")
	}
	if match := punctuatedStep.FindStringSubmatch(text); match != nil {
		meant := strings.ToLower(match[1]+match[3]) + " " + strings.TrimPrefix(strings.Trim(match[2]+match[4], "{} "), "duration: ")
		return fmt.Errorf("takes a space and no colon or other sign; write %q", shorten(strings.TrimSpace(meant), 80))
	}
	if match := weightStep.FindStringSubmatch(text); match != nil {
		return fmt.Errorf(`is how a Rollout says it; write "%s%%"`, match[1])
	}
	return nil
}

func parseWeight(text string) (int32, error) {
	number, after, isPercent := strings.Cut(text, "%")
	weight, err := strconv.ParseInt(strings.TrimSpace(number), 10, 32)
	_, notWait := parseDuration(text)
	switch {
	case after != "":
		return 0, errors.New("is more than one step; put commas between steps")
	case err != nil && notWait == nil:
		return 0, fmt.Errorf(`is only a duration; write "pause %s"`, shorten(text, 40))
	case err != nil || weight < 0 || weight > 100:
		return 0, errors.New(`is not a share of traffic; write a whole percentage from "0%" to "100%"`)
	case !isPercent:
		return 0, fmt.Errorf(`has no unit; write "%d%%" for a share of traffic, or "pause %[1]ds"`, weight)
	}
	return int32(weight), nil
}

func parseWait(text string) (time.Duration, error) {
	wait, err := parseDuration(text)
	if wait > longestWait {
		return 0, errors.New("is longer than a year; use less, or wait for a user")
	}
	return wait, err
}

// parseTemplate reads NAME, AnalysisTemplate/NAME or ClusterAnalysisTemplate/NAME.
func parseTemplate(text string) (Template, error) {
	const clusterKind = "ClusterAnalysisTemplate"
	kind, name, hasKind := strings.Cut(text, "/")
	if !hasKind {
		return Template{Name: text}, checkName(text, "template", validation.IsDNS1123Subdomain)
	}
	kind, err := parseKind(kind, "AnalysisTemplate", clusterKind)
	if err != nil {
		return Template{}, err
	}
	return Template{Name: name, Cluster: kind == clusterKind}, checkName(name, "template", validation.IsDNS1123Subdomain)
}

func parseTemplates(text string) ([]Template, error) {
	list := items(text)
	switch {
	case len(list) == 0:
		return nil, errors.New(`names no template; write their names like "error-rate, latency", or remove this key`)
	case len(list) > maxTemplates:
		return nil, fmt.Errorf("names %d templates; use at most %d", len(list), maxTemplates)
	}
	var templates []Template
	for _, item := range list {
		template, err := parseTemplate(item)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(templates, template) {
			templates = append(templates, template)
		}
	}
	return templates, nil
}

func parseRoute(text string) (Route, error) {
	before, name, found := strings.Cut(text, "/")
	if !found || strings.Contains(name, "/") {
		return Route{}, errors.New(`is not a route; write "HTTPRoute/NAME" or "Ingress/NAME", for one in the Deployment's namespace`)
	}
	kind, err := parseKind(before, HTTPRoute, Ingress)
	if err != nil {
		return Route{}, err
	}
	name = strings.TrimSpace(name)
	return Route{kind, name}, checkName(name, "route", validation.IsDNS1123Subdomain)
}

func parseKind[T ~string](text string, kinds ...T) (T, error) {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		if names[i] = string(kind); strings.EqualFold(strings.TrimSpace(text), names[i]) {
			return kind, nil
		}
	}
	return "", fmt.Errorf("has the unknown kind %q; %s", shorten(text, 40), suggest(text, names))
}

func parseServices(text string) (BlueGreen, error) {
	names := items(text)
	if len(names) == 0 || len(names) > 2 || strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
		return BlueGreen{}, errors.New(`does not name the active Service and, if you like, a preview Service; write it like "web" or "web, web-preview"`)
	}
	for _, name := range names {
		if err := checkName(name, "Service", validation.IsDNS1123Label); err != nil {
			return BlueGreen{}, err
		}
	}
	if names = append(names, ""); names[0] == names[1] {
		return BlueGreen{}, errors.New("names one Service twice; give the preview a Service of its own, or leave it out")
	}
	return BlueGreen{Active: names[0], Preview: names[1]}, nil
}

func parseAutoPromote(text string) (BlueGreen, error) {
	if automatic, err := parseSwitch(text); err == nil {
		return BlueGreen{Manual: !automatic}, nil
	}
	if _, err := parseDuration(text); err != nil {
		return BlueGreen{}, errors.New(`is not a choice here; write "true", "false" or a delay in whole seconds, like "5m"`)
	}
	delay, err := parseWait(text)
	return BlueGreen{Delay: delay}, err
}

func checkName(name, of string, faults func(string) []string) error {
	switch lower := strings.ToLower(name); {
	case len(faults(name)) == 0:
		return nil
	case len(faults(lower)) == 0:
		return fmt.Errorf("names a %s in capitals, which no object has; did you mean %q?", of, lower)
	}
	return fmt.Errorf("has %q for the name of a %s; use lower-case letters, digits and dashes, with commas between names", shorten(name, 40), of)
}
