package keda

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	yamlstream "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/deploy"
	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/source/catalog"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// secret is in each password, token and key of the examples.
const secret = "hunter2"

// inputs reads YAML documents. An object's kind is ScaledObject by default, and its namespace shop.
func inputs(t *testing.T, manifests string) (all []Input) {
	t.Helper()
	authentications, pods := map[Ref]Authentication{}, map[string]*corev1.PodSpec{}
	for decoder := yamlstream.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if object.GetNamespace() == "" && object.GetKind() != ClusterTriggerAuthentication {
			object.SetNamespace("shop")
		}
		switch object.GetKind() {
		case "":
			all = append(all, Input{Object: object, Authentications: authentications})
		case "Deployment":
			var d appsv1.Deployment
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &d); err != nil {
				t.Fatal(err)
			}
			pods[d.Name] = &d.Spec.Template.Spec
		default:
			authentications[Ref{object.GetKind(), object.GetNamespace(), object.GetName()}] = ReadAuthentication(object)
		}
	}
	for i := range all {
		_, name := TargetOf(all[i].Object)
		all[i].Pod = pods[name]
	}
	return all
}

func eachExample(t *testing.T, test func(t *testing.T, path string, all []Input)) {
	paths, _ := filepath.Glob("testdata/*.yaml")
	if len(paths) == 0 {
		t.Fatal("found no example")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			test(t, path, inputs(t, string(text)))
		})
	}
}

// transcript has all that a user would be shown.
func transcript(all ...Input) string {
	var text strings.Builder
	var sources []Source
	for _, in := range all {
		translation := Translate(in)
		fmt.Fprintf(&text, "== %s\n", in.Object.GetName())
		if translation.Annotations != nil {
			text.WriteString(Manifest(translation.Annotations, translation.Complete()))
		}
		for _, gap := range translation.Gaps {
			fmt.Fprintf(&text, "%s %s %s\n", map[bool]string{true: "LOST", false: "note"}[gap.Serious], gap.Field, gap.Why)
		}
		sources = append(sources, translation.Sources...)
	}
	if sources = Merge(sources); len(sources) > 0 {
		text.WriteString("== values\n" + Values(sources))
	}
	for _, s := range sources {
		for _, sentence := range slices.Concat(s.Blanks, s.Checks) {
			fmt.Fprintf(&text, "%s: %s\n", s.Name, sentence)
		}
		for _, file := range s.Files {
			fmt.Fprintf(&text, "%s <- %s\n", file.Key, file.Origin)
		}
	}
	return text.String()
}

func TestExamples(t *testing.T) {
	eachExample(t, func(t *testing.T, path string, all []Input) {
		got, golden := transcript(all...), strings.TrimSuffix(path, ".yaml")+".golden"
		if strings.Contains(got, secret) {
			t.Fatalf("a secret is shown:\n%s", got)
		}
		if *update {
			if err := os.WriteFile(golden, []byte(got), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(golden)
		if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	})
}

// fillIn does what an administrator would with the blanks.
var fillIn = strings.NewReplacer(
	"  # ", "  ", "# sources:", "sources:",
	"address: "+Blank, "address: host:1", "- "+Blank, "- host:1", "url: "+Blank, "url: https://host", "mechanism: "+Blank, "mechanism: PLAIN",
	"region: "+Blank, "region: eu-west-1", "roleARN: "+Blank, "roleARN: arn:aws:iam::123456789012:role/a",
)

// load has the chart and the controller read values.
func load(t *testing.T, values string) annotation.Sources {
	t.Helper()
	if _, err := (deploy.Release{Name: "evenkeel", Values: []string{values}}).Render(); err != nil {
		t.Fatalf("%v\n%s", err, values)
	}
	var parsed struct{ Sources map[string]any }
	known := annotation.Sources{ByName: map[string]annotation.Source{}}
	if err := yaml.Unmarshal([]byte(values), &parsed); err != nil {
		t.Fatal(err)
	}
	if parsed.Sources == nil {
		return known
	}
	file, _ := yaml.Marshal(parsed.Sources)
	sources, err := catalog.OfValues("", nil, file)
	if err != nil {
		t.Fatalf("%v\n%s", err, values)
	}
	for name, entry := range sources {
		known.ByName[name] = annotation.Source{Kind: entry.Kind, Namespaces: entry.Namespaces}
	}
	return known
}

func TestWhatIsPrintedIsAccepted(t *testing.T) {
	eachExample(t, func(t *testing.T, _ string, all []Input) {
		var sources []Source
		for _, in := range all {
			sources = append(sources, Translate(in).Sources...)
		}
		sources = Merge(sources)
		asPrinted, filled := load(t, Values(sources)), load(t, fillIn.Replace(Values(sources)))
		for _, s := range sources {
			if _, loaded := asPrinted.ByName[s.Name]; loaded != (len(s.Blanks) == 0) {
				t.Errorf("%s has the blanks %q, and loaded is %t", s.Name, s.Blanks, loaded)
			}
		}
		for _, in := range all {
			translation := Translate(in)
			if translation.Annotations == nil {
				continue
			}
			if _, faults := annotation.Parse(annotation.Input{Keys: translation.Annotations, Sources: filled.For(in.Object.GetNamespace())}); faults.Fatal() {
				t.Errorf("%s: %v", in.Object.GetName(), faults)
			}
			var want map[string]string
			if translation.Complete() {
				want = translation.Annotations
			}
			if diff := cmp.Diff(want, paste(t, Manifest(translation.Annotations, translation.Complete()))); diff != "" {
				t.Errorf("%s, once pasted (-want +got):\n%s", in.Object.GetName(), diff)
			}
		}
	})
}

func paste(t *testing.T, manifest string) map[string]string {
	t.Helper()
	var object metav1.PartialObjectMetadata
	if err := yaml.UnmarshalStrict([]byte(manifest), &object); err != nil {
		t.Fatalf("%v\n%s", err, manifest)
	}
	return object.Annotations
}

func TestAnyTextSurvivesPasting(t *testing.T) {
	for _, text := range []string{"a\nb: c", `"'\`, "\t\r\x00\x1b[2J\x7f", "\u0085\u2028\u202e\u00a0\ufeff", "é😀\U000e0001", "# no", "yes", "{{ x }}", " a "} {
		keys := map[string]string{"evenkeel.dev/a": text}
		if diff := cmp.Diff(keys, paste(t, Manifest(keys, true))); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
		if pasted := paste(t, Manifest(keys, false)); pasted != nil {
			t.Errorf("%q broke out of its comment: %v", text, pasted)
		}
	}
}

// withMetadata returns a copy in which one trigger has a key set, or removed if the value is empty.
func withMetadata(in Input, index int, name, value string) Input {
	in.Object = in.Object.DeepCopy()
	metadata := metadataOf(in)[index]
	if metadata[name] = value; value == "" {
		delete(metadata, name)
	}
	return in
}

func metadataOf(in Input) (all []map[string]any) {
	triggers, _, _ := unstructured.NestedFieldNoCopy(in.Object.Object, "spec", "triggers")
	items, _ := triggers.([]any)
	for _, trigger := range items {
		metadata, _ := trigger.(map[string]any)["metadata"].(map[string]any)
		all = append(all, metadata)
	}
	return all
}

// A key has been dropped in silence if no gap names it, and neither another value nor its absence makes a difference.
func TestNoKeyIsDroppedInSilence(t *testing.T) {
	eachExample(t, func(t *testing.T, _ string, all []Input) {
		for _, in := range all {
			if !Translate(in).Complete() {
				continue
			}
			shown := transcript(in)
			for i, metadata := range metadataOf(in) {
				for _, name := range slices.Sorted(maps.Keys(metadata)) {
					if !strings.Contains(shown, fmt.Sprintf("[%d].metadata.%s ", i, name)) &&
						transcript(withMetadata(in, i, name, "17")) == shown && transcript(withMetadata(in, i, name, "")) == shown {
						t.Errorf("%s: nothing becomes of %s", in.Object.GetName(), name)
					}
				}
				if Translate(withMetadata(in, i, "newOption", "1")).Complete() {
					t.Errorf("%s: trigger %d is complete with an unknown key", in.Object.GetName(), i)
				}
			}
		}
	})
}

func TestNoPasswordComesOutOfAnAddress(t *testing.T) {
	addresses := []string{
		"SCHEME://user:hunter2@host:1/", "SCHEME://hunter2@host", "SCHEME://hunter2:@host", "SCHEME://:hunter2@host", "SCHEME://user:hunter2%zz@host",
		"SCHEME://user:12/hunter2@host", "SCHEME://user:12?hunter2@host", "SCHEME://user:12#hunter2@host", "SCHEME://user:a@hunter2/b@host",
		"SCHEME://user:a@hunter2@host", "SCHEME://host/?password=hunter2", "SCHEME://host/?hunter2", "SCHEME://host/#hunter2", "SCHEME:hunter2",
		"user:hunter2@host:1", "host:1,password=hunter2", "host:1 password=hunter2", "host:1;hunter2", "user:hunter2",
		"host=db password=hunter2", "host=db password='a hunter2'", "host=db password=a hunter2", "host=db password=a hunter2=b",
		`host=db password='a\' user=hunter2'`, `host=db password=a\ user=hunter2`, "Host=db;Password=hunter2", "host=db;password=hunter2",
	}
	tried := 0
	eachExample(t, func(t *testing.T, _ string, all []Input) {
		for _, in := range all {
			for i, metadata := range metadataOf(in) {
				for _, name := range []string{
					"serverAddress", "bootstrapServers", "host", "hosts", "address", "addresses", "natsServerMonitoringEndpoint", "queueURL", "awsEndpoint", "connection",
				} {
					if _, found := metadata[name]; !found {
						continue
					}
					for _, address := range addresses {
						for _, scheme := range []string{"https", "amqp", "postgres"} {
							address := strings.Replace(address, "SCHEME", scheme, 1)
							tried++
							if shown := transcript(withMetadata(in, i, name, address)); strings.Contains(shown, secret) {
								t.Fatalf("%s: %q is shown:\n%s", name, address, shown)
							}
						}
					}
				}
			}
		}
	})
	if tried == 0 {
		t.Error("no example has an address")
	}
}
