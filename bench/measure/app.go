package measure

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/notify/config"
	"evenkeel.dev/evenkeel/test/harness"
)

// App is a Deployment with everything switched on, and the Service, the HTTPRoute and the ConfigMap of its name.
type App client.ObjectKey

// MinReplicas is the size to which an idle App's HPA brings it, from one pod.
const MinReplicas = 2

// Key names each of its objects.
func (a App) Key() client.ObjectKey { return client.ObjectKey(a) }

// Meta is Key for a new object.
func (a App) Meta() metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: a.Namespace, Name: a.Name} }

func (a App) String() string { return a.Key().String() }

// Deployment scales on CPU, releases its pod template and its ConfigMap in steps behind the route, and notifies the service of NotifyAt.
func (a App) Deployment(steps string) *appsv1.Deployment {
	d := &appsv1.Deployment{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, ObjectMeta: a.Meta()}
	d.Annotations = map[string]string{
		"evenkeel.dev/minReplicas":                  fmt.Sprint(MinReplicas),
		"evenkeel.dev/maxReplicas":                  "10",
		"cpu.evenkeel.dev/targetAverageUtilization": "70",
		annotation.KeySteps:                         steps,
		annotation.KeyRoute:                         "HTTPRoute/" + a.Name,
		annotation.KeyConfig:                        "all",
		annotation.KeyNotify:                        "team",
	}
	d.Spec.Template = Template(a.Name)
	d.Spec.Selector = &metav1.LabelSelector{MatchLabels: d.Spec.Template.Labels}
	d.Spec.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{
		{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: a.Name}}},
	}
	return d
}

// Route sends all requests to its Service.
func (a App) Route() *unstructured.Unstructured {
	type fields = map[string]any
	return &unstructured.Unstructured{Object: fields{
		"apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute",
		"metadata": fields{"namespace": a.Namespace, "name": a.Name},
		"spec":     fields{"rules": []any{fields{"backendRefs": []any{fields{"name": a.Name, "port": int64(80)}}}}},
	}}
}

// Prepare makes all of its objects but the Deployment.
func (a App) Prepare(ctx context.Context, c client.Client) error {
	return errors.Join(
		c.Create(ctx, &corev1.ConfigMap{ObjectMeta: a.Meta(), Data: map[string]string{"GREETING": "hello"}}),
		c.Create(ctx, Service(a.Namespace, a.Name, a.Name)), c.Create(ctx, a.Route()))
}

// Service selects the pods of Template(app). It is headless, which spares the API server a search for an address.
func Service(namespace, name, app string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: map[string]string{"app": app}, Ports: []corev1.ServicePort{{Port: 80}}},
	}
}

// Install is the name and the namespace of the chart's Deployment.
var Install = client.ObjectKey{Namespace: "evenkeel-system", Name: "evenkeel"}

// NotifyAt has the messages of every App sent to a receiver. The chart must be installed.
func NotifyAt(ctx context.Context, c client.Client, receiver *harness.Receiver) error {
	return c.Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: Install.Namespace, Name: config.ConfigMapName},
		Data:       map[string]string{"service.webhook.team": "url: " + receiver.URL},
	})
}
