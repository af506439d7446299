package traffic_test

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/internal/traffic"
	"evenkeel.dev/evenkeel/internal/traffic/routers"
	"evenkeel.dev/evenkeel/internal/traffic/traffictest"
	"evenkeel.dev/evenkeel/test/harness"
)

// documentedRules returns the YAML blocks of the page on GitOps: Argo CD's, then Flux's.
func documentedRules(t *testing.T) (argo, flux []traffic.Object) {
	blocks, err := harness.Examples("traffic-gitops.md", "")
	if err != nil {
		t.Fatal(err)
	}
	all := traffic.Object{}
	for _, block := range blocks {
		if err := yaml.Unmarshal([]byte(block), &all); err != nil {
			t.Fatal(err)
		}
	}
	return all.List("ignoreDifferences"), all.List("ignore")
}

// Both tools drop the ignored fields from the live object and from the one in Git, and compare what is left.
func TestIgnoreRulesHideARelease(t *testing.T) {
	t.Parallel()
	jq := harness.Program(t, "jq")
	argo, flux := documentedRules(t)
	asArgoSees := func(f *fixture, object traffic.Object) string {
		filter := "."
		for _, rule := range argo {
			if kind := rule.Text("kind"); strings.HasPrefix(object.Text("apiVersion"), rule.Text("group")+"/") && (kind == "*" || kind == object.Text("kind")) {
				filter += " | del(" + strings.Join(rule.Texts("jqPathExpressions"), ") | del(") + ")"
			}
		}
		cmd := exec.Command(jq, "--compact-output", filter+" | .spec")
		cmd.Stdin, cmd.Stderr = bytes.NewReader(object.JSON()), os.Stderr
		output, err := cmd.Output()
		f.must(err)
		return string(output)
	}
	asFluxSees := func(_ *fixture, object traffic.Object) string {
		object = object.Clone()
		for _, rule := range flux {
			for _, path := range rule.Texts("paths") {
				if rule.Text("target", "kind") == object.Text("kind") {
					object.Remove(strings.Split(path, "/")[1:]...)
				}
			}
		}
		return string(object.Child("spec").JSON())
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
				for tool, sees := range map[string]func(*fixture, traffic.Object) string{"Argo CD": asArgoSees, "Flux": asFluxSees} {
					if inGit, live := sees(f, before), sees(f, fetch(before)); inGit != live {
						t.Errorf("%s would turn the %s\n%s\nback into\n%s", tool, before.Text("kind"), live, inGit)
					}
				}
			}
		})
	}
}
