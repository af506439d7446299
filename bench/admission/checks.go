package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/bench/measure"
	"evenkeel.dev/evenkeel/internal/annotation"
)

// This file has the checks that what is timed is in force. A webhook or a policy that does nothing would be quick.

// checkCovered fails if Evenkeel has registered a webhook that none of the requests is sent to.
func (s *stage) checkCovered(ctx context.Context, requests []request) error {
	var mutating admissionv1.MutatingWebhookConfiguration
	var validating admissionv1.ValidatingWebhookConfiguration
	key := client.ObjectKey{Name: measure.Install.Name}
	if err := errors.Join(s.Client.Get(ctx, key, &mutating), s.Client.Get(ctx, key, &validating)); err != nil {
		return err
	}
	uncovered := map[string]bool{}
	for _, webhook := range mutating.Webhooks {
		uncovered[shortName(webhook.Name)] = true
	}
	for _, webhook := range validating.Webhooks {
		uncovered[shortName(webhook.Name)] = true
	}
	for _, r := range requests {
		for _, name := range r.webhooks {
			delete(uncovered, name)
		}
	}
	if len(uncovered) > 0 {
		return fmt.Errorf("no request is timed for the webhooks %q", slices.Sorted(maps.Keys(uncovered)))
	}
	return nil
}

// checkPolicy fails unless Kubernetes is kept from rolling out a Deployment with steps.
func (s *stage) checkPolicy(ctx context.Context) error {
	rs := plainReplicaSet()
	rs.Annotations[annotation.KeySteps] = usualSteps
	err := s.asController.Create(ctx, rs, client.DryRunAll)
	if err != nil && strings.Contains(err.Error(), "Evenkeel releases this pod template") {
		return nil
	}
	return errors.Join(errors.New("the admission policy is not in force"), err)
}
