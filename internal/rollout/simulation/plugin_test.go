package simulation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/rollout/model"
)

// stepPlugins is the model of the step plugins, and of the controller's calls to them.
type stepPlugins struct {
	// behaviours has what each plugin does with Run, as the line "plugin NAME BEHAVIOUR" has set it. The default is Successful.
	behaviours map[string]string
	// call is the last one. While it is under way, outcome is what it will become.
	call, outcome *model.PluginCall
}

func (s *sim) setPlugin(verb, name, behaviour string) bool {
	if verb != "plugin" {
		return false
	}
	if s.behaviours == nil {
		s.behaviours = map[string]string{}
	}
	s.behaviours[name] = behaviour
	return true
}

func (s *sim) callPlugin(request model.PluginRequest) {
	entry := request.Entry
	s.require(s.call == nil || s.call.Outcome != model.CallUnderWay, "%s is called while another call is under way", entry.Name)
	s.require(request.AwaitedBy(&s.seen.Status), "%s is called before status has its entry", entry.Name)
	outcome := &model.PluginCall{PluginRequest: request, EndedAt: s.now.Add(time.Second), Outcome: model.CallAnswered}
	switch behaviour := cmp.Or(s.behaviours[entry.Name], model.PluginSuccessful); {
	case behaviour == "down":
		outcome.Outcome, outcome.Message = model.CallUnsent, "step plugin "+entry.Name+": it is not listed"
	case behaviour == "starting":
		outcome.Outcome = model.CallPutOff
	case behaviour == "disabled":
		outcome.Outcome = model.CallDisabled
	case behaviour == "hangs":
		outcome.Outcome, outcome.Message, outcome.EndedAt = model.CallFailed, "step plugin "+entry.Name+": it did not answer", s.now.Add(30*time.Second)
	case entry.Operation != model.PluginRun:
	case behaviour == "slow":
		outcome.Phase, outcome.EndedAt = model.PluginSuccessful, s.now.Add(20*time.Second)
	default:
		outcome.Phase, outcome.Message, outcome.RequeueAfter = behaviour, "ticket 7", time.Minute
		outcome.NewState = json.RawMessage(fmt.Sprintf(`{"call":%d}`, entry.Executions+1))
	}
	if outcome.Outcome == model.CallAnswered || outcome.Outcome == model.CallFailed {
		s.note("call %s of %s%s", entry.Operation, entry.Name, strings.TrimSuffix(" with "+string(request.State), " with "))
	}
	s.call, s.outcome = &model.PluginCall{PluginRequest: request}, outcome
}

// answerPlugin ends the call under way once its time has come, and reports whether one is left.
func (s *sim) answerPlugin() (busy bool) {
	if s.outcome != nil && !s.now.Before(s.outcome.EndedAt) {
		s.call, s.outcome, s.queued = s.outcome, nil, true
	}
	return s.outcome != nil
}

// Whatever the plugin does and whatever befalls the controller, no release gets past a plugin that never
// succeeds, an abort finishes, and a plugin that recovers lets a retry through.
func TestPluginStepsUnderDisorder(t *testing.T) {
	forSeeds(t, 10, func(seed uint64) *sim {
		d := dice{rand.New(rand.NewPCG(seed, 7))}
		s := newSim(v1alpha1.RolloutSpec{Replicas: new(int32(4)), Strategy: v1alpha1.Strategy{Canary: &v1alpha1.CanaryStrategy{Steps: []v1alpha1.Step{
			{Plugin: &v1alpha1.PluginStep{Name: "first"}}, {SetWeight: new(int32(25))},
			{Plugin: &v1alpha1.PluginStep{Name: "gate"}}, {SetWeight: new(int32(75))},
		}}}}, d.Rand)
		closed := []string{"Running", "Failed", "Error", "Done", "hangs", "down", "starting"}
		s.play("wait 1m", "plugin gate "+pick(d, closed...), "release 2")
		s.disorder = pick(d, 0, 0.2, 0.5)
		for range 12 {
			s.play(d.wait(), pick(d, "kill", "abort", "retry", "release 3", "release 2", "scale 6", "pause", "unpause",
				"plugin gate "+pick(d, closed...), "plugin first "+pick(d, "slow", "Successful", "hangs")))
			status := s.rollout.Status
			s.require(s.stable == "1" && (status.CurrentPodHash == status.StableRS || *status.CurrentStepIndex <= 2), "the release got past its plugin")
		}
		s.disorder = 0
		s.play("unpause", "wait 1m", "abort")
		s.settle()
		s.play("plugin first Successful", "plugin gate Successful", "wait 1m", "retry", "wait 5m")
		s.require(s.stable == s.image, "the retry does not finish: it waits for %s", s.waiting)
		return s
	})
}
