// Package gitops writes the settings with which Argo CD and Flux follow a release, and leave Evenkeel's fields alone.
// Each function returns a YAML merge patch for one of the tool's objects.
package gitops

import (
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"k8s.io/apimachinery/pkg/util/validation"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/inplace"
)

// Options describe what the tool applies.
type Options struct {
	// Routers are those whose objects are in Git.
	Routers []Router
	// ManagedRoutes are the names in the Rollouts' managedRoutes.
	ManagedRoutes []string
	// Autoscaled are the names of workloads whose replica count an autoscaler sets.
	Autoscaled []string
	// Partitioned are the names of StatefulSets with steps whose manifests spell out a partition.
	Partitioned []string
	// PingPong says that a Rollout uses pingPong, whose routes differ from Git after every other release. Only a Kustomization needs to know.
	PingPong bool
}

// Validate reports the first option that no settings can be written for.
func (o Options) Validate() error {
	for _, router := range o.Routers {
		if !slices.Contains(Routers, router) {
			return fmt.Errorf("there is no router %q; use one of %s", router, RouterNames())
		}
	}
	if slices.Contains(o.ManagedRoutes, "") {
		return errors.New("a managed route needs a name")
	}
	for _, name := range slices.Concat(o.Autoscaled, o.Partitioned) {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return fmt.Errorf("%q is not the name of a workload; write it without its kind, like web", name)
		}
	}
	return nil
}

// pinKeys are the selector keys that pin a Service to one revision: of a hand-written Rollout, and of an annotated Deployment.
var pinKeys = []string{v1alpha1.LabelPodTemplateHash, inplace.LabelHash}

//go:embed settings
var files embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{"quote": quote, "indent": indent}).ParseFS(files, "settings/*"))

func render(name string, data any) (string, error) {
	var text strings.Builder
	err := templates.ExecuteTemplate(&text, name, data)
	return text.String(), err
}

// quote makes a YAML string in single quotes, which leave the double quotes and backslashes of jq as they are.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// indent moves each line that is not empty to the right, and drops the last line end.
func indent(spaces int, text string) string {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for i, line := range lines {
		if line != "" {
			lines[i] = strings.Repeat(" ", spaces) + line
		}
	}
	return strings.Join(lines, "\n")
}
