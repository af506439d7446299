package routers

import (
	"context"
	"fmt"
	"slices"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/event"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/traffic"
	"evenkeel.dev/evenkeel/internal/traffic/alb"
	"evenkeel.dev/evenkeel/internal/traffic/alb/elb"
	"evenkeel.dev/evenkeel/internal/traffic/plan"
)

const (
	// awsTimeout bounds the time that one question holds up a Rollout's pass.
	awsTimeout = 15 * time.Second
	// answerLife is how long an answer outlasts its last use.
	answerLife = 24 * time.Hour
)

var targetGroupBindings = schema.GroupResource{Group: "elbv2.k8s.aws", Resource: "targetgroupbindings"}

// answer is what AWS said to a question.
type answer struct {
	question string
	at       time.Time
	verdict  traffic.Verdict
	status   v1alpha1.ALBStatus
	// failed is set when AWS did not say. The verdict is then to wait.
	failed bool
}

// ask puts a question to AWS, unless it has been confirmed already or was put within the poll interval.
// AWS throttles each account as a whole, and the load balancer's own controller needs its share.
func (p *pass) ask(subject, question string, failureReason event.Reason, put func(context.Context, *answer) error) answer {
	key := p.rollout.String() + " " + subject
	kept, _ := p.engine.answers.Get(key)
	a, _ := kept.(answer)
	if a.question != question || a.verdict.Waiting != "" && time.Since(a.at) >= p.engine.options.ALBPollInterval {
		ctx, cancel := context.WithTimeout(p.ctx, awsTimeout)
		defer cancel()
		last := a
		a = answer{question: question, status: last.status}
		if err := put(ctx, &a); err != nil {
			a.verdict, a.failed = traffic.Waitingf("cannot ask AWS about %s: %s", subject, elb.Summary(err)), true
			if a.verdict != last.verdict {
				log.FromContext(ctx).Error(err, "Cannot ask AWS", "about", subject)
				p.result.Events = append(p.result.Events, event.Warningf(failureReason, "%s", a.verdict.Waiting))
			}
		}
		a.at = time.Now()
	}
	p.engine.answers.Set(key, a, answerLife)
	if a.verdict.Waiting != "" {
		p.result.RecheckWithin(max(time.Until(a.at.Add(p.engine.options.ALBPollInterval)), firstEndpointsRecheck))
	}
	return a
}

// verifyWeights says whether the load balancer of each ALB Ingress forwards as wanted.
func (p *pass) verifyWeights(t traffic.Target, want traffic.Routing) (traffic.Verdict, error) {
	verdict := traffic.Confirmed
	var statuses []v1alpha1.ALBStatus
	for _, ref := range alb.Ingresses(t) {
		ingress, err := p.Get(ref)
		if err != nil {
			return traffic.Verdict{}, err
		}
		addresses := ingress.List("status", "loadBalancer", "ingress")
		if len(addresses) == 0 || addresses[0].Text("hostname") == "" {
			verdict = verdict.And(traffic.Waitingf("%s has no load balancer yet", ref))
			continue
		}
		forward := elb.Forward{Namespace: ref.Namespace, Ingress: ref.Name, Hostname: addresses[0].Text("hostname"), Port: t.Spec.ALB.ServicePort}
		for _, group := range alb.Groups(t, want) {
			forward.Groups = append(forward.Groups, elb.Group{Service: group.ServiceName, Weight: group.Weight})
		}
		// A new version of the Ingress is asked about afresh: it may have drifted and been repaired.
		question := fmt.Sprint(forward, ingress.Text("metadata", "resourceVersion"))
		a := p.ask(ref.String(), question, "WeightVerifyError", func(ctx context.Context, a *answer) error {
			status, verdict, err := p.engine.aws.Forwards(ctx, forward)
			if err == nil {
				a.status, a.verdict = status, verdict
			}
			return err
		})
		verdict = verdict.And(a.verdict)
		if a.status.LoadBalancer.ARN != "" {
			statuses = append(statuses, a.status)
		}
	}
	if len(statuses) == len(alb.Ingresses(t)) {
		p.result.ALBs = statuses
	}
	return verdict, nil
}

// Registered says whether the ready pods behind a Service are all targets of its ALB target groups. Ask after
// switching the Service's selector. The Result's Verified is nil without Options.VerifyALB. With it, the Service's endpoints
// must first follow the selector, and then it is nil if the Service has no TargetGroupBinding for IP targets.
func (e *Engine) Registered(ctx context.Context, rollout kube.Key, name string) (traffic.Result, error) {
	if !e.options.VerifyALB {
		return traffic.Result{}, nil
	}
	p := e.open(ctx, rollout)
	service, verdict, err := p.readService(name, true)
	if err == nil && verdict.Waiting == "" {
		verdict, err = p.verifyTargets(service, true)
	}
	p.conclude(verdict)
	return p.result, err
}

// verifyTargets says whether a Service's endpoints are registered. Unless strict, AWS's failure to answer delays nothing.
func (p *pass) verifyTargets(service plan.Service, strict bool) (traffic.Verdict, error) {
	bindings, err := p.bindings(service.Name)
	var verdict traffic.Verdict
	for _, binding := range bindings {
		group, family := binding.Text("spec", "targetGroupARN"), discoveryv1.AddressTypeIPv4
		if binding.Text("spec", "ipAddressType") == "ipv6" {
			family = discoveryv1.AddressTypeIPv6
		}
		port := intstr.FromString(fmt.Sprint(binding.Child("spec", "serviceRef")["port"]))
		targets, exists := service.Targets(port, family)
		if !exists || group == "" {
			return traffic.Waitingf("TargetGroupBinding %s names no target group, or no port of Service %s",
				binding.Text("metadata", "name"), service.Name), nil
		}
		subject := "the targets of TargetGroupBinding " + binding.Text("metadata", "name")
		a := p.ask(subject, fmt.Sprint(group, targets), "TargetGroupVerifyError", func(ctx context.Context, a *answer) error {
			registered, err := p.engine.aws.Targets(ctx, group)
			if a.verdict = traffic.Confirmed; slices.ContainsFunc(targets, func(target string) bool { return !registered.Has(target) }) {
				a.verdict = traffic.Waitingf("not all pods of Service %s are registered in target group %s yet", service.Name, group)
			} else if err == nil {
				message := fmt.Sprintf("All %d pods of Service %s are registered in target group %s", len(targets), service.Name, group)
				p.result.Events = append(p.result.Events, event.Event{Reason: "TargetGroupVerified", Message: message})
			}
			return err
		})
		if strict || !a.failed {
			verdict = verdict.And(a.verdict)
		}
	}
	return verdict, err
}

// bindings returns the TargetGroupBindings that register a Service's pods by address.
func (p *pass) bindings(service string) ([]traffic.Object, error) {
	resource, served := p.engine.cluster.Catalog.Lookup(targetGroupBindings)
	if !served || !p.engine.options.VerifyALB {
		return nil, nil
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(resource.GroupVersion().WithKind(resource.Kind + "List"))
	if err := p.engine.cluster.Client.List(p.ctx, list, client.InNamespace(p.rollout.Namespace)); err != nil {
		return nil, fmt.Errorf("list TargetGroupBindings: %w", err)
	}
	var bindings []traffic.Object
	for _, item := range list.Items {
		binding := traffic.Object(item.Object)
		if binding.Text("spec", "serviceRef", "name") == service && binding.Text("spec", "targetType") == "ip" {
			bindings = append(bindings, binding)
		}
	}
	return bindings, nil
}
