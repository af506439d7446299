package behavior

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/util/parsers"
)

var (
	missingImage = regexp.MustCompile(`does-?not-?exist|non-?existent`)
	separators   = regexp.MustCompile(`&&|[;\n]`)
)

// imply sets what a real node would make of this spec, as far as that shows without running it.
func (b *Pod) imply(spec *corev1.PodSpec) {
	b.RunFor = Forever
	if spec.RestartPolicy == corev1.RestartPolicyNever || spec.RestartPolicy == corev1.RestartPolicyOnFailure {
		b.RunFor = time.Second
	}
	for _, c := range spec.InitContainers {
		s := readScript(slices.Concat(c.Command, c.Args))
		b.Inits = append(b.Inits, Program{RunFor: s.takes, ExitCode: s.exitCode})
	}
	for i, c := range spec.Containers {
		if missingImage.MatchString(c.Image) || c.Image != "" && !IsImageName(c.Image) {
			b.Fail = Pull
		}
		for _, probe := range []*corev1.Probe{c.StartupProbe, c.ReadinessProbe} {
			if probe == nil {
				continue
			}
			b.StartDelay = max(b.StartDelay, time.Duration(probe.InitialDelaySeconds)*time.Second)
			if probe.Exec != nil && readScript(probe.Exec.Command).exitCode != 0 {
				b.Fail = Unready
			}
		}
		if c.Lifecycle != nil {
			b.StartDelay = max(b.StartDelay, hookTime(c.Lifecycle.PostStart))
			b.StopDelay = max(b.StopDelay, hookTime(c.Lifecycle.PreStop))
		}
		if s := readScript(slices.Concat(c.Command, c.Args)); i == 0 && s.understood {
			b.RunFor, b.ExitCode = s.takes, s.exitCode
		}
	}
}

// IsImageName reports whether a kubelet can read this as the name of an image.
func IsImageName(image string) bool {
	_, _, _, err := parsers.ParseImageName(image)
	return err == nil
}

func hookTime(hook *corev1.LifecycleHandler) time.Duration {
	switch {
	case hook == nil:
		return 0
	case hook.Sleep != nil:
		return time.Duration(hook.Sleep.Seconds) * time.Second
	case hook.Exec != nil:
		return readScript(hook.Exec.Command).takes
	}
	return 0
}

type script struct {
	takes      time.Duration
	exitCode   int32
	understood bool // It holds nothing but sleep, echo, true, false and exit.
}

// readScript follows a command, or the simple statements of `sh -c`, up to the first it does not know.
func readScript(command []string) script {
	if i := slices.Index(command, "-c"); i >= 0 {
		command = command[i+1:]
		for len(command) > 0 && strings.HasPrefix(command[0], "-") {
			command = command[1:]
		}
	}
	var s script
	for _, statement := range separators.Split(strings.Join(command, " "), -1) {
		words := strings.Fields(statement)
		if len(words) == 0 {
			continue
		}
		s.understood = true
		argument := strings.Join(words[1:], " ")
		switch path.Base(words[0]) {
		case "echo", "true":
		case "false":
			s.exitCode = 1
			return s
		case "exit":
			code, _ := strconv.ParseUint(argument, 10, 8) // A bare exit succeeds.
			s.exitCode = int32(code)
			return s
		case "sleep":
			d, err := time.ParseDuration(argument)
			if err != nil {
				d, err = time.ParseDuration(argument + "s")
			}
			if err != nil {
				return script{takes: Forever, understood: true}
			}
			s.takes += d
		default:
			s.understood = false
			return s
		}
	}
	return s
}
