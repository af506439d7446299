package traffic_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/traffic"
	"evenkeel.dev/evenkeel/internal/traffic/alb/elb/elbtest"
	"evenkeel.dev/evenkeel/internal/traffic/routers"
	"evenkeel.dev/evenkeel/internal/traffic/traffictest"
	"evenkeel.dev/evenkeel/test/harness"
	"evenkeel.dev/evenkeel/test/traffic/schemas"
)

// These tests are not parallel: the AWS SDK finds the stand-in through the environment.

// verdict waits until a call is verified, or with words until it waits for them.
func verdict(t *testing.T, words string, call func() (traffic.Result, error)) (result traffic.Result) {
	t.Helper()
	harness.Eventually(t, func() (err error) {
		result, err = call()
		if err == nil && (result.Verified == nil || *result.Verified != (words == "") || !strings.Contains(result.Waiting, words)) {
			return fmt.Errorf("got %+v, want to wait for %q", result, words)
		}
		return err
	})
	return result
}

func (f *fixture) provision(ingresses ...string) {
	for _, name := range ingresses {
		f.patchStatus(f.stub("networking.k8s.io/v1", "Ingress", name), `{"loadBalancer":{"ingress":[{"hostname":"`+elbtest.Hostname+`"}]}}`)
	}
}

func (f *fixture) rule(ingress string, canary int) elbtest.Rule {
	return elbtest.Rule{f.namespace + "/" + ingress + "-web-canary:80": canary, f.namespace + "/" + ingress + "-web-stable:80": 100 - canary}
}

func TestALBWeightsAreVerified(t *testing.T) {
	aws := elbtest.Start(t, 1)
	f := setUp(t, traffictest.Named(t, "alb-ping-pong"), routers.Options{VerifyALB: true})
	apply := func() (traffic.Result, error) { return f.Apply(t.Context(), f.target, f.want(30, false), nil) }
	verdict(t, "has no load balancer yet", apply)

	f.provision("public", "private")
	aws.SetRules([]elbtest.Rule{f.rule("public", 30)}, []elbtest.Rule{f.rule("private", 0)})
	if result := verdict(t, "Ingress private gives Service web-canary weight 0, not yet 30", apply); result.Recheck <= 0 {
		t.Error("AWS is never asked again")
	}

	aws.SetRules([]elbtest.Rule{f.rule("public", 30)}, []elbtest.Rule{f.rule("private", 30)})
	aws.Throttle(2)
	for _, warnings := range []int{1, 0} {
		result := verdict(t, "DescribeListeners failed with Throttling", apply)
		if len(result.Events) != warnings || warnings > 0 && result.Events[0].Reason != "WeightVerifyError" {
			t.Errorf("got the events %+v, want %d", result.Events, warnings)
		}
	}

	albs := verdict(t, "", apply).ALBs
	if len(albs) != 2 || albs[0].LoadBalancer.ARN != elbtest.BalancerARN || albs[1].CanaryTargetGroup.ARN != elbtest.GroupARN(f.namespace+"/private-web-canary:80") {
		t.Errorf("status.albs is %+v", albs)
	}
	calls := aws.Calls("")
	if again := verdict(t, "", apply).ALBs; aws.Calls("") != calls || !slices.Equal(again, albs) {
		t.Errorf("a pass at rest made %d calls, and gave %+v", aws.Calls("")-calls, again)
	}
}

func TestAWSIsNotAskedOnEveryPass(t *testing.T) {
	aws := elbtest.Start(t, 1)
	f := setUp(t, traffictest.Named(t, "alb"), routers.Options{VerifyALB: true, ALBPollInterval: time.Hour})
	f.provision("web")
	for range 3 {
		verdict(t, "does not yet forward", func() (traffic.Result, error) { return f.Apply(t.Context(), f.target, f.want(30, false), nil) })
	}
	if got := aws.Calls("DescribeTags"); got != 2 {
		t.Errorf("tags were asked for %d times, want one round of two batches", got)
	}
}

func TestALBTargetsAreVerified(t *testing.T) {
	const pods = `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}}
---
{apiVersion: elbv2.k8s.aws/v1beta1, kind: TargetGroupBinding, metadata: {name: canary},
  spec: {serviceRef: {name: web-canary, port: 80}, targetType: ip, targetGroupARN: group}}`
	schemas.Need(t, pods)
	aws := elbtest.Start(t, 1)
	f := setUp(t, traffictest.Named(t, "alb"), routers.Options{VerifyALB: true})
	f.apply("---" + pods)
	var targets []elbtest.Target
	harness.Eventually(t, func() error {
		var list corev1.PodList
		f.must(cluster.Client.List(t.Context(), &list, client.InNamespace(f.namespace)))
		targets = nil
		for _, pod := range list.Items {
			if len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].Ready {
				targets = append(targets, elbtest.Target{Address: pod.Status.PodIP, Port: 80, State: "healthy"})
			}
		}
		if len(targets) < 2 {
			return fmt.Errorf("%d pods are ready", len(targets))
		}
		return nil
	})
	registered := func() (traffic.Result, error) { return f.Registered(t.Context(), f.target.Key(), "web-canary") }
	apply := func() (traffic.Result, error) { return f.Apply(t.Context(), f.target, f.want(30, false), nil) }

	aws.SetTargets("group", targets[0])
	verdict(t, "not all pods of Service web-canary are registered", registered)
	if result := verdict(t, "not all pods of Service web-canary are registered", apply); !result.Held {
		t.Error("the weight moved before the pods were registered")
	}

	aws.SetTargets("group", targets...)
	aws.Throttle(1)
	verdict(t, "DescribeTargetHealth failed with Throttling", registered)
	verdict(t, "", registered)
	calls := aws.Calls("")
	f.must(f.Release(t.Context(), f.target.Key())) // As in each pass of a blue-green Rollout.
	if verdict(t, "", registered); aws.Calls("") != calls {
		t.Error("AWS was asked again about the same targets")
	}
	f.route(f.want(30, false))
	f.carries(30)

	// A Service with no binding waits only for its endpoints, which may lag behind the other Service's.
	var unbound traffic.Result
	harness.Eventually(t, func() (err error) {
		unbound, err = f.Registered(t.Context(), f.target.Key(), "web-stable")
		if f.must(err); strings.Contains(unbound.Waiting, "endpoints of Service web-stable") {
			return errors.New(unbound.Waiting)
		}
		return nil
	})
	if unbound.Verified != nil {
		t.Errorf("for a Service with no binding, got %+v", unbound)
	}
}

func TestAReleaseWaitsForTheLoadBalancer(t *testing.T) {
	aws := elbtest.Start(t, 1)
	f := setUp(t, traffictest.Named(t, "alb"), routers.Options{})
	f.provision("web")
	aws.SetRules([]elbtest.Rule{f.rule("web", 0)}, nil)
	operator, err := install.Start(t.Context(), "--watch-namespace="+f.namespace, "--enable-leader-election=false", "--aws-poll-interval=1s", "--router-settle-time=0")
	f.must(err)
	defer operator.Kill()
	status := func() traffic.Object { return f.get("argoproj.io/v1alpha1", "Rollout", "web").Child("status") }
	is := func(phase string, weight int64, verified bool) func() error {
		return func() error {
			got := status()
			if weights := got.Child("canary", "weights"); got.Text("phase") != phase || weights.Int(-1, "canary", "weight") != weight || weights["verified"] != verified {
				return fmt.Errorf("status is %s", got.JSON())
			}
			return nil
		}
	}
	harness.Eventually(t, is("Healthy", 0, true))

	f.patch(f.stub("argoproj.io/v1alpha1", "Rollout", "web"), `{"spec":{"template":{"metadata":{"labels":{"release":"2"}}}}}`)
	harness.Eventually(t, is("Progressing", 25, false))
	harness.Consistently(t, 3*time.Second, is("Progressing", 25, false))

	aws.SetRules([]elbtest.Rule{f.rule("web", 25)}, nil)
	harness.Eventually(t, is("Paused", 25, true))
	if got := status().Child("alb"); got.Text("loadBalancer", "arn") != elbtest.BalancerARN || got.Text("canaryTargetGroup", "name") == "" {
		t.Errorf("status.alb is %s", got.JSON())
	}
}
