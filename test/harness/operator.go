package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/deploy"
)

// RolloutCRDs is the folder of the chart's CRDs, for Options.CRDs.
func RolloutCRDs() string { return filepath.Join(Root(), "deploy", "evenkeel", "definitions") }

// Install describes one install of the chart.
type Install struct {
	// Name is "evenkeel" and Namespace "evenkeel-system" unless set. A Name must contain "evenkeel".
	Name, Namespace string
	// Values is YAML, laid over the chart's defaults.
	Values string
	// Apply replaces the built-in rendering of the chart, for example by real Helm.
	Apply func(deploy.Release) error
}

// Operator is an install of the chart. Its pods are simulated like any others;
// the replicas that do the work are local processes, which Start runs.
type Operator struct {
	Name, Namespace string
	// User is the ServiceAccount's name in the audit log.
	User string
	// Kubeconfig is the path of one that has the ServiceAccount's token.
	Kubeconfig string
	// Address stands in for the Service: it leads to the TLS port of a ready replica.
	Address string

	cluster  *Cluster
	dir      string
	args     []string
	env      []string
	balancer *balancer
}

// Install applies the chart. It starts no replica.
func (c *Cluster) Install(ctx context.Context, in Install) (*Operator, error) {
	o := &Operator{Name: cmp.Or(in.Name, "evenkeel"), Namespace: cmp.Or(in.Namespace, "evenkeel-system"), cluster: c}
	var err error
	if o.dir, err = os.MkdirTemp(c.Dir, o.Name); err != nil {
		return nil, err
	}
	if o.balancer, err = newBalancer(); err != nil {
		return nil, err
	}
	o.Address = o.balancer.address()
	if err := o.Upgrade(ctx, in); err != nil {
		return nil, err
	}
	return o, nil
}

// Upgrade applies the chart again, under the install's own name and namespace. Replicas that are
// started afterwards get the Deployment's new arguments, and those that run are left alone.
func (o *Operator) Upgrade(ctx context.Context, in Install) (err error) {
	c := o.cluster
	release := deploy.Release{Name: o.Name, Namespace: o.Namespace, Values: []string{
		fmt.Sprintf("serving: {externalAddress: %q}", o.Address), in.Values,
	}}
	if in.Apply == nil {
		in.Apply = func(release deploy.Release) error { return c.applyRelease(ctx, release) }
	}
	if err := in.Apply(release); err != nil {
		return err
	}
	var deployment appsv1.Deployment
	if err := c.Client.Get(ctx, client.ObjectKey{Namespace: o.Namespace, Name: o.Name}, &deployment); err != nil {
		return err
	}
	pod := deployment.Spec.Template.Spec
	o.Kubeconfig = filepath.Join(o.dir, "kubeconfig")
	o.User, err = c.SignIn(ctx, o.Namespace, pod.ServiceAccountName, o.Kubeconfig)
	return errors.Join(err, o.imitate(ctx, pod))
}

// Run installs the chart and starts one replica, which is all that most tests need.
func (c *Cluster) Run(ctx context.Context, in Install, args ...string) (*Replica, error) {
	operator, err := c.Install(ctx, in)
	if err != nil {
		return nil, err
	}
	return operator.Start(ctx, args...)
}

func (c *Cluster) applyRelease(ctx context.Context, release deploy.Release) error {
	manifests, err := release.Render()
	if err != nil {
		return err
	}
	namespace := fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: restricted}}}\n", release.Namespace)
	return c.TryApply(ctx, release.Namespace, namespace+manifests)
}

// imitate takes the container's arguments and environment, with its ConfigMaps mounted under o.dir.
func (o *Operator) imitate(ctx context.Context, pod corev1.PodSpec) error {
	container := pod.Containers[0]
	o.args, o.env = container.Args, nil
	o.useLocalWakers()
	for _, variable := range container.Env {
		o.env = append(o.env, variable.Name+"="+variable.Value)
	}
	for _, mount := range container.VolumeMounts {
		for i, arg := range o.args {
			o.args[i] = strings.Replace(arg, "="+mount.MountPath, "="+filepath.Join(o.dir, mount.Name), 1)
		}
	}
	for _, volume := range pod.Volumes {
		if volume.ConfigMap == nil {
			continue
		}
		var source corev1.ConfigMap
		if err := o.cluster.Client.Get(ctx, client.ObjectKey{Namespace: o.Namespace, Name: volume.ConfigMap.Name}, &source); err != nil {
			return err
		}
		for name, text := range source.Data {
			path := filepath.Join(o.dir, volume.Name, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Writes lists the operator's write requests since a mark, but for the renewals of Leases
// and what it does about the namespaces of earlier tests as they are torn down.
func (o *Operator) Writes(since Mark) ([]Write, error) {
	all, err := o.cluster.Writes(since, o.User)
	var writes []Write
	for _, write := range all {
		if _, finished := o.cluster.finished.Load(write.Namespace); !finished && write.Resource != "leases" {
			writes = append(writes, write)
		}
	}
	return writes, err
}
