// Package behavior reads, from annotations and the pod spec, how a simulated
// pod acts and what load a Service is offered.
package behavior

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Prefix lies outside evenkeel.dev, so that the operator takes none of these keys for its own.
const Prefix = "sandbox.evenkeel.test/"

// Failure is a way for a pod not to become ready.
type Failure string

// The values of the fail annotation.
const (
	Crash         Failure = "crash"
	Pull          Failure = "pull"
	Unready       Failure = "unready"
	Unschedulable Failure = "unschedulable"
)

// Forever is the RunFor of a program that does not end by itself.
const Forever = time.Duration(math.MaxInt64)

// Program is how one container acts. Its times count from each of its starts.
type Program struct {
	ReadyAfter, RunFor time.Duration
	ExitCode           int32
}

// Pod is how one pod acts. CPU is in cores and memory in bytes.
type Pod struct {
	// Program is the first container's.
	Program
	Inits []Program
	Fail  Failure
	// StartDelay is the whole time to become ready, less that of init containers. Its first part, CreateDelay, passes before any container runs.
	StartDelay, CreateDelay, StopDelay time.Duration

	CPUPerRequest, IdleCPU, StartupCPU float64
	StartupFor                         time.Duration
	Memory, ErrorRate                  float64
}

// OfPod reads a pod's behavior. Its annotations override what its spec implies.
// A value that cannot be read is reported, and leaves its default in place.
func OfPod(pod *corev1.Pod, startDelay time.Duration) (Pod, error) {
	b := Pod{StartDelay: startDelay, CPUPerRequest: 0.010, IdleCPU: 0.001, Memory: 64 << 20, StartupFor: 10 * time.Second}
	b.imply(&pod.Spec)
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(pod.Annotations)) {
		if field, ours := strings.CutPrefix(key, Prefix); ours {
			if err := b.set(field, strings.TrimSpace(pod.Annotations[key])); err != nil {
				errs = append(errs, fmt.Errorf("%s: %q: %w", key, pod.Annotations[key], err))
			}
		}
	}
	b.CreateDelay = min(startDelay, b.StartDelay)
	b.ReadyAfter = b.StartDelay - b.CreateDelay
	if b.Fail == Crash {
		b.RunFor, b.ExitCode = 0, 1
	}
	return b, errors.Join(errs...)
}

func (b *Pod) set(field, value string) error {
	switch field {
	case "fail":
		if !slices.Contains([]Failure{"", Crash, Pull, Unready, Unschedulable}, Failure(value)) {
			return errors.New("want crash, pull, unready or unschedulable")
		}
		b.Fail = Failure(value)
		return nil
	case "exitCode":
		code, err := strconv.ParseUint(value, 10, 8)
		if err != nil {
			return errors.New("want a number from 0 to 255")
		}
		b.ExitCode = int32(code)
		return nil
	case "startDelay":
		return setDuration(&b.StartDelay, value)
	case "stopDelay":
		return setDuration(&b.StopDelay, value)
	case "runFor":
		return setDuration(&b.RunFor, value)
	case "startupFor":
		return setDuration(&b.StartupFor, value)
	case "cpuPerRequest":
		return setQuantity(&b.CPUPerRequest, value)
	case "idleCPU":
		return setQuantity(&b.IdleCPU, value)
	case "startupCPU":
		return setQuantity(&b.StartupCPU, value)
	case "memory":
		return setQuantity(&b.Memory, value)
	case "errorRate":
		return setShare(&b.ErrorRate, value)
	}
	return errors.New("no such setting")
}

func setDuration(to *time.Duration, value string) error {
	d, err := time.ParseDuration(value)
	if err != nil || d < 0 {
		return errors.New("want a duration such as 5s")
	}
	*to = d
	return nil
}

func setQuantity(to *float64, value string) error {
	q, err := resource.ParseQuantity(value)
	if err != nil || q.Sign() < 0 {
		return errors.New("want a quantity such as 10m or 64Mi")
	}
	*to = q.AsApproximateFloat64()
	return nil
}

func setShare(to *float64, value string) error {
	number, percent := strings.CutSuffix(value, "%")
	share, err := strconv.ParseFloat(number, 64)
	if percent {
		share /= 100
	}
	if err != nil || math.IsNaN(share) || share < 0 || share > 1 {
		return errors.New("want a share such as 0.2 or 20%")
	}
	*to = share
	return nil
}

// Service is what a Service's annotations ask of the simulation.
type Service struct {
	RequestsPerSecond float64
	Gauges            map[string]float64
}

// OfService reads a Service's load. A value that cannot be read is reported and left out.
func OfService(service *corev1.Service) (Service, error) {
	b := Service{Gauges: map[string]float64{}}
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(service.Annotations)) {
		value := service.Annotations[key]
		number, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		gauge, isGauge := strings.CutPrefix(key, "gauge."+Prefix)
		switch {
		case isGauge && err == nil:
			b.Gauges[gauge] = number
		case isGauge:
			errs = append(errs, fmt.Errorf("%s: %q: want a number", key, value))
		case !strings.HasPrefix(key, Prefix):
		case key != Prefix+"requestsPerSecond":
			errs = append(errs, fmt.Errorf("%s: no such setting", key))
		case err == nil && number >= 0 && number <= 1e9:
			b.RequestsPerSecond = number
		default:
			errs = append(errs, fmt.Errorf("%s: %q: want a number from 0 to 1e9", key, value))
		}
	}
	return b, errors.Join(errs...)
}
