package preflight

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/deploy"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/operator"
	"evenkeel.dev/evenkeel/internal/view"
)

// install is Evenkeel as it runs, or as it is planned.
type install struct {
	operator.Options
	// live is true for one that the cluster has, and account is its ServiceAccount.
	live    bool
	account string
	// objects are what the chart makes for these options.
	objects  []*unstructured.Unstructured
	profiles annotation.Profiles
}

func (in *install) sources() annotation.Sources {
	if in.Autoscaling.PrometheusURL != "" && in.Autoscaling.PrometheusSources == "" {
		return annotation.Sources{Names: []string{annotation.DefaultSource}}
	}
	return annotation.Sources{Unknown: in.Autoscaling.PrometheusSources != ""}
}

// installOf reads the controller's flags from its Deployment. It returns nil for any other Deployment.
func installOf(d *appsv1.Deployment) *install {
	for _, container := range d.Spec.Template.Spec.Containers {
		if !slices.Contains(container.Args, "controller") || !strings.Contains(d.Name+d.Labels["app.kubernetes.io/name"]+container.Image, "evenkeel") {
			continue
		}
		in, flags := &install{account: d.Spec.Template.Spec.ServiceAccountName}, pflag.NewFlagSet("", pflag.ContinueOnError)
		in.AddFlags(flags)
		flags.SetOutput(io.Discard)
		flags.ParseErrorsAllowlist.UnknownFlags = true
		_ = flags.Parse(container.Args) // A flag of another version keeps its default.
		in.Namespace = d.Namespace
		return in
	}
	return nil
}

// planned renders the chart.
func planned(release deploy.Release) (in *install, err error) {
	manifests, err := release.Render()
	if err != nil {
		return nil, fmt.Errorf("render the chart: %w", err)
	}
	var objects []*unstructured.Unstructured
	var profiles annotation.Profiles
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("read the rendered chart: %w", err)
		}
		switch object.GetKind() {
		case "":
			continue
		case "Deployment":
			err = typed(func(d *appsv1.Deployment) { in = installOf(d) })(object)
		case "ConfigMap":
			if strings.HasSuffix(object.GetName(), "-profiles") {
				profiles, _, err = unstructured.NestedStringMap(object.Object, "data")
			}
		}
		if err != nil {
			return nil, fmt.Errorf("read the rendered chart: %w", err)
		}
		objects = append(objects, object)
	}
	if in == nil {
		return nil, errors.New("these values leave nothing named evenkeel in the chart's Deployment or image, so it cannot be told from others")
	}
	in.objects, in.profiles = objects, profiles
	return in, nil
}

// values are chart values that ask for the least that these flags need.
func (in *install) values() string {
	prometheus := ""
	if !in.sources().None() {
		prometheus = "http://prometheus"
	}
	return fmt.Sprintf(`{fullnameOverride: %q, watchNamespace: %q, rollouts: {mode: %q, instanceID: %q}, autoscaling: {enabled: %t, replicaSets: %t},
prometheus: {url: %q}, traffic: {routers: []}, analysis: {readSecrets: false}, serving: {certManager: {enabled: true}}}`,
		in.Name, in.WatchNamespace, in.Rollouts, in.InstanceID, in.Autoscaling.Enabled, in.Autoscaling.ReplicaSets, prometheus)
}

// controllers finds Evenkeel and hpa-operator, and settles which install to judge by.
func (c *check) controllers(ctx context.Context, values []string) error {
	s := c.on(Controllers)
	var own *appsv1.Deployment
	var rivals []*appsv1.Deployment
	blind := s.unread("Deployments in every namespace, to find the controllers", c.each(ctx, appsv1.SchemeGroupVersion.WithKind("Deployment"), typed(func(d *appsv1.Deployment) {
		switch in := installOf(d); {
		case in != nil && (own == nil || in.WatchNamespace == c.cluster.Namespace):
			own = d
		case ptr.Deref(d.Spec.Replicas, 1) > 0 && slices.ContainsFunc(d.Spec.Template.Spec.Containers, func(c corev1.Container) bool { return strings.Contains(c.Image, "hpa-operator") }):
			rivals = append(rivals, d)
		}
	})))
	if own == nil && !blind {
		s.report(Note, "Evenkeel is not installed")
	}
	if err := c.adopt(ctx, own, values); err != nil {
		return err
	}
	for _, d := range rivals {
		level := Note
		if c.install.live && c.install.Autoscaling.Enabled {
			level = Problem
		}
		s.of("Deployment", d.Namespace, d.Name).report(level, "hpa-operator is running. It writes the same HPAs as Evenkeel, so scale it to zero before Evenkeel runs")
	}
	return nil
}

func (c *check) adopt(ctx context.Context, own *appsv1.Deployment, values []string) (err error) {
	s, release := c.on(Controllers), deploy.Release{Name: "evenkeel", Namespace: "evenkeel-system", Values: values}
	if own == nil {
		if len(values) == 0 {
			s.report(Note, "This is what the chart would do with its defaults; give yours with --values")
		}
		c.install, err = planned(release)
		return err
	}
	live, s := installOf(own), s.of("Deployment", own.Namespace, own.Name)
	if own.Status.ReadyReplicas == 0 {
		s.report(Problem, "Evenkeel is installed, but no replica is ready. See why with: kubectl describe deployment %s -n %s", own.Name, own.Namespace)
	} else {
		s.report(OK, "Evenkeel is installed, with %s ready", view.Count(own.Status.ReadyReplicas, "replica"))
	}
	if release.Namespace = own.Namespace; len(values) > 0 {
		s.report(Note, "This is what an upgrade to the values given would do")
		release.Values = append([]string{fmt.Sprintf("fullnameOverride: %q", live.Name)}, values...)
		c.install, err = planned(release)
		return err
	}
	release.Values = []string{live.values()}
	least, err := planned(release)
	if err != nil {
		return err
	}
	var profiles corev1.ConfigMap
	s.unread("its profiles ConfigMap", client.IgnoreNotFound(c.cluster.Client.Get(ctx, kube.Key{Namespace: own.Namespace, Name: live.Name + "-profiles"}, &profiles)))
	live.live, live.objects, live.profiles = true, least.objects, profiles.Data
	c.install = live
	return nil
}
