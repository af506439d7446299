package traffic_test

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/internal/cli"
	"evenkeel.dev/evenkeel/internal/traffic"
	"evenkeel.dev/evenkeel/internal/traffic/routers"
	"evenkeel.dev/evenkeel/internal/traffic/traffictest"
	"evenkeel.dev/evenkeel/test/harness"
)

// printedSpec returns the spec that an `evenkeel gitops` command prints for every router.
func printedSpec(t *testing.T, command ...string) traffic.Object {
	args := slices.Concat([]string{"evenkeel", "gitops"}, command,
		[]string{"--router=gatewayAPI,istio,nginx,alb,smi,ambassador,appMesh,traefik,apisix", "--managed-route=testers,shadow"})
	var output bytes.Buffer
	if status := cli.Run(t.Context(), args, nil, &output, &output); status != 0 {
		t.Fatalf("%v exited with %d: %s", args, status, &output)
	}
	var patch traffic.Object
	if err := yaml.Unmarshal(output.Bytes(), &patch); err != nil {
		t.Fatal(err)
	}
	return patch.Child("spec")
}

// view is the spec of an object as a tool compares it. Some rules depend on the live object's annotations.
type view func(f *fixture, object, live traffic.Object) string

func argoView(jq string, rules []traffic.Object) view {
	return func(f *fixture, object, _ traffic.Object) string {
		filter := "."
		for _, rule := range rules {
			if kind := rule.Text("kind"); rule.Text("group") == groupOf(object) && (kind == "*" || kind == object.Text("kind")) {
				filter += " | del(" + strings.Join(rule.Texts("jqPathExpressions"), ") | del(") + ")"
			}
		}
		cmd := exec.Command(jq, "--compact-output", filter+" | .spec")
		cmd.Stdin, cmd.Stderr = bytes.NewReader(object.JSON()), os.Stderr
		output, err := cmd.Output()
		f.must(err)
		return string(output)
	}
}

func fluxView(rules []traffic.Object) view {
	return func(_ *fixture, object, live traffic.Object) string {
		object = object.Clone()
		for _, rule := range rules {
			target := rule.Child("target")
			if target.Text("group") != groupOf(object) || !slices.Contains(strings.Split(target.Text("kind"), "|"), object.Text("kind")) {
				continue
			}
			if key := target.Text("annotationSelector"); key != "" && live.Text("metadata", "annotations", key) == "" {
				continue
			}
			for _, path := range rule.Texts("paths") {
				object.Remove(strings.Split(path, "/")[1:]...)
			}
		}
		return string(object.Child("spec").JSON())
	}
}

func groupOf(object traffic.Object) string {
	if group, _, named := strings.Cut(object.Text("apiVersion"), "/"); named {
		return group
	}
	return ""
}

// Both tools drop the ignored fields from the live object and from the one in Git, and compare what is left.
func TestIgnoreRulesHideARelease(t *testing.T) {
	t.Parallel()
	views := map[string]view{
		"Argo CD":         argoView(harness.Program(t, "jq"), printedSpec(t, "argocd").List("ignoreDifferences")),
		"A Kustomization": fluxView(printedSpec(t, "flux").List("ignore")),
		"A HelmRelease":   fluxView(printedSpec(t, "flux", "--helm-release").Child("driftDetection").List("ignore")),
	}
	for _, example := range traffictest.Examples(t) {
		t.Run(example.Name, func(t *testing.T) {
			t.Parallel()
			f := setUp(t, example, routers.Options{})
			fetch := func(o traffic.Object) traffic.Object {
				return f.get(o.Text("apiVersion"), o.Text("kind"), o.Text("metadata", "name"))
			}
			var synced []traffic.Object
			for _, object := range f.objects {
				synced = append(synced, fetch(object))
			}
			want := f.want(30, false)
			want.Routes = f.want(30, true).Routes
			f.route(want)
			for _, before := range synced {
				after := fetch(before)
				for tool, sees := range views {
					if inGit, live := sees(f, before, after), sees(f, after, after); inGit != live {
						t.Errorf("%s would turn the %s\n%s\nback into\n%s", tool, before.Text("kind"), live, inGit)
					}
				}
			}
		})
	}
}
