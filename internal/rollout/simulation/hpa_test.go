package simulation

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/hpa"
	"evenkeel.dev/evenkeel/internal/inplace"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

const (
	warmUp = 30 * time.Second
	// podCores is what the HPA allows a pod, and idleUse the part of that which an idle one uses.
	podCores, idleUse = 0.7, 0.01
	hpaPeriod         = 15 * time.Second
	hpaWindow         = time.Minute
	hpaMax            = 40
)

// autoscaling is the load on the cluster, and what measures it.
type autoscaling struct {
	// load is in pods of cost 1 at their target. level is the ratio of the metrics that do not depend on the number of pods.
	load, level float64
	noMetrics   bool
	// noData is true while analyses find none.
	noData bool
	hpa    *autoscaler
	sample *model.Sample
}

// autoscaler follows Kubernetes' algorithm. Its metrics are cpu, pods, memory, value and total (an AverageValue target).
type autoscaler struct {
	metrics          []string
	ratios           map[string]float64
	asleep, maySleep bool
	asleepSince      time.Time
	// load is what the load was at the latest reading.
	load float64
	// foreign is true for one on a Deployment that Evenkeel did not make.
	foreign bool
	// lags has it read the CPU of one period earlier, for revisions whose pods are the same.
	lags    bool
	earlier map[*replicaSet][]float64
	due     time.Time
	wishes  []wish
}

type wish struct {
	replicas int32
	at       time.Time
}

// scalesDeployment reports whether the HPA's target is the Deployment. Evenkeel points its own at the Rollout while it sizes the ReplicaSets.
func (s *sim) scalesDeployment() bool {
	d := s.deployment
	return d != nil && (s.hpa.foreign || d.state != inplace.Releasing && d.state != inplace.Settling && !d.move.RolloutScales())
}

// hpaTarget returns what the scale subresource of the HPA's target says.
func (s *sim) hpaTarget() (replicas, pods int32, selector string) {
	if s.scalesDeployment() {
		return s.deployment.replicas, s.deployment.status.Replicas, "app=web"
	}
	return ptr.Deref(s.rollout.Spec.Replicas, 1), s.rollout.Status.HPAReplicas, s.rollout.Status.Selector
}

func (s *sim) setByHPA(replicas int32) {
	if s.scalesDeployment() {
		s.editDeployment(func(d *deployment) { d.replicas = replicas })
	} else {
		s.edit(func(spec *v1alpha1.RolloutSpec) { spec.Replicas = &replicas })
	}
}

func (s *sim) digestHPA() *hpa.Autoscaler {
	h := s.hpa
	if h == nil {
		return nil
	}
	a := &hpa.Autoscaler{Min: 1, Max: hpaMax, Asleep: h.asleep, AsleepSince: h.asleepSince, MaySleep: h.maySleep, Tolerance: hpa.DefaultTolerance}
	a.TotalRatio, a.OnDeployment = h.ratios["total"], s.scalesDeployment()
	for _, name := range h.metrics {
		if kind, matters := map[string]hpa.MetricKind{"cpu": hpa.CPU, "pods": hpa.Shared, "memory": hpa.Level, "value": hpa.Level}[name]; matters {
			a.Metrics = append(a.Metrics, hpa.Metric{Kind: kind, Ratio: h.ratios[name], Cores: podCores})
		}
	}
	return a
}

// requests returns the load on each available pod of a revision.
func (s *sim) requests(rs *replicaSet) float64 {
	all := s.snapshot()
	f := all[rs.stored.Hash]
	if s.unrouted() {
		return s.load / float64(max(total(all).serving, 1))
	}
	return s.load * float64(f.share) / allTraffic / float64(max(f.serving, 1))
}

// cpu returns what each available pod of a revision uses, over the target.
func (s *sim) cpu(rs *replicaSet) (used []float64) {
	v, requests := s.version(rs.image), s.requests(rs)
	for _, created := range rs.pods[:min(s.available(rs), rs.stored.Desired)] {
		use := idleUse + requests*v.cost
		if s.now.Sub(created) < v.startsIn+10*time.Second {
			use += v.spike
		}
		used = append(used, use)
	}
	return used
}

func (s *sim) syncHPA() (busy bool) {
	h := s.hpa
	if h == nil {
		return false
	}
	current, pods, selectorText := s.hpaTarget()
	if s.now.Before(h.due) || current == 0 || selectorText == "" {
		return current > 0
	}
	h.due, h.ratios, s.queued = s.now.Add(hpaPeriod), map[string]float64{}, true
	h.load = s.load
	selector := must(labels.Parse(selectorText))
	var ready, starting, cpu, requests float64
	for _, rs := range s.sets {
		if selector.Matches(labels.Set{"app": "web", v1alpha1.LabelPodTemplateHash: rs.stored.Hash}) {
			used := s.cpu(rs)
			if earlier := h.earlier[rs]; h.lags && len(earlier) == len(used) {
				used = earlier
			}
			for _, use := range used {
				ready, cpu, requests = ready+1, cpu+use, requests+s.requests(rs)
			}
			starting += float64(max(0, int(rs.stored.Desired)-len(used)))
		}
	}
	h.earlier = map[*replicaSet][]float64{}
	for _, rs := range s.sets {
		h.earlier[rs] = s.cpu(rs)
	}
	if ready == 0 {
		return true
	}
	var most int32
	for _, name := range h.metrics {
		sum, count, unchanged := map[string]float64{"cpu": cpu, "pods": requests, "memory": s.level * ready, "value": s.level * ready}[name], ready, current
		if name == "total" {
			sum, count, unchanged = s.load, float64(pods), pods
		}
		h.ratios[name] = sum / max(count, 1)
		ratio := h.ratios[name]
		if ratio > 1 && name != "total" && name != "value" { // Pods that are not ready count as idle in a rise.
			ratio = max(1, sum/(count+starting))
		}
		if math.Abs(ratio-1) > 0.1 {
			unchanged = int32(math.Ceil(sum - 0.001))
		}
		most = max(most, unchanged)
	}
	h.wishes = append(slices.DeleteFunc(h.wishes, func(w wish) bool { return s.now.Sub(w.at) > hpaWindow }), wish{most, s.now})
	for _, w := range h.wishes {
		most = max(most, w.replicas)
	}
	if most = min(max(most, 1), hpaMax, max(2*current, 4)); most != current {
		s.resetRepeats()
		s.note("the HPA sets replicas from %d to %d", current, most)
		s.setByHPA(most)
	}
	return true
}

func (s *sim) measure(want model.Probe) {
	sample := model.NewSample(want, s.sample, s.now)
	if want.CPU && s.noMetrics {
		sample.Fault = "metrics.k8s.io does not answer"
	}
	for _, rs := range s.sets {
		v, used := s.version(rs.image), s.cpu(rs)
		for i, created := range rs.pods {
			pod := model.PodSample{Name: rs.stored.Name + "-" + strconv.Itoa(i), Owner: rs.stored.UID}
			switch {
			case i < len(used) && want.CPU && !s.noMetrics:
				pod.ReadySince, pod.From, pod.CPU = created.Add(v.startsIn), s.now, []hpa.CPUUse{{Request: 1, Used: used[i] * podCores}}
			case i >= v.limit && s.now.Sub(created) > 20*time.Second:
				pod.Crash = "container web is in a crash loop"
			}
			sample.Pods = append(sample.Pods, pod)
		}
	}
	sample.Resume(s.sample, &s.seen.Status)
	s.sample = sample
}

// capacity is the lines of a scenario that concern load.
func (s *sim) capacity(verb, subject, arg string) bool {
	switch verb {
	case "hpa":
		s.hpa = &autoscaler{metrics: strings.Split(subject, "+"), lags: arg == "lagging", foreign: arg == "foreign"}
	case "load":
		s.load = must(strconv.ParseFloat(subject, 64))
	case "level":
		s.level = must(strconv.ParseFloat(subject, 64))
	case "cost":
		s.version(subject).cost = must(strconv.ParseFloat(arg, 64))
	case "spike":
		s.version(subject).spike = must(strconv.ParseFloat(arg, 64))
	case "metrics":
		s.noMetrics = subject == "missing"
	case "sleep":
		s.hpa.asleep, s.hpa.asleepSince = true, s.now
		s.setByHPA(0)
	case "sleeper":
		s.hpa.maySleep = true
	case "wake":
		s.hpa.asleep = false
		s.setByHPA(1)
	case "data":
		s.noData = subject == "missing"
		for _, r := range s.runs {
			r.ends = s.now.Add(10 * time.Second)
		}
	case "guard":
		s.update(func(ro *model.Rollout) { ro.Keys = annotation.Keys{"release.evenkeel.dev/" + subject: arg} })
	default:
		return false
	}
	return true
}
