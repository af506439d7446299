// Package docs_test checks the manual against the product.
package docs_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/deploy"
	"evenkeel.dev/evenkeel/internal/cli"
)

// root is the repository's.
const root = "../../"

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// pages returns the text of the README, of CONTRIBUTING.md and of each page, by its path.
func pages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob(root + "docs/*.md")
	all := map[string]string{}
	for _, path := range append(paths, root+"README.md", root+"CONTRIBUTING.md") {
		all[path] = read(t, path)
	}
	return all
}

func evenkeel(t *testing.T, input string, args ...string) (output string, status int) {
	var out bytes.Buffer
	status = cli.Run(t.Context(), append([]string{"evenkeel"}, args...), strings.NewReader(input), &out, &out)
	return out.String(), status
}

var (
	yamlBlock = regexp.MustCompile("(?ms)^```yaml\n(.*?)^```")
	metadata  = regexp.MustCompile(`(?m)^metadata:\n( +)`)
	ourKey    = regexp.MustCompile(`(?m)^\s*([\w-]+\.)*evenkeel\.dev/\w+:`)
)

func TestExamples(t *testing.T) {
	checked := 0
	for path, text := range pages(t) {
		for _, match := range yamlBlock.FindAllStringSubmatch(text, -1) {
			switch example := match[1]; {
			case strings.HasPrefix(example, "# values.yaml"):
				if _, err := (deploy.Release{Name: "evenkeel", Values: []string{example}}).Render(); err != nil {
					t.Errorf("%s: %v\n%s", path, err, example)
				}
			case ourKey.MatchString(example):
				if values, ok := strings.CutPrefix(example, "podAnnotations:"); ok {
					example = "metadata:\n annotations:" + values
				}
				if !strings.Contains(example, "\nkind:") {
					example = "apiVersion: apps/v1\nkind: Deployment\n" + metadata.ReplaceAllString(example, "${0}generateName: web-\n$1")
				}
				if strings.Contains(example, "\nkind: Deployment") && !strings.Contains(example, "\nspec:") {
					example += "spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}}}\n"
				}
				if output, status := evenkeel(t, example, "lint", "--strict", "-f", "-"); status != 0 || strings.HasPrefix(output, "0 ") {
					t.Errorf("%s: %s\n%s", path, output, example)
				}
			default:
				continue // The tests of its own subject run it.
			}
			checked++
		}
	}
	if checked == 0 {
		t.Error("found no example")
	}
}

var (
	link       = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInLinks = regexp.MustCompile(`[^\w\- ]`)
)

func TestLinks(t *testing.T) {
	all := pages(t)
	for path, text := range all {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target, found := path, match[2] == ""
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			for _, title := range heading.FindAllStringSubmatch(all[target], -1) {
				found = found || strings.ReplaceAll(notInLinks.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == match[2]
			}
			if _, err := os.Stat(target); err != nil || !found {
				t.Errorf("%s has the dead link %s", path, match[0])
			}
		}
		if name := strings.TrimPrefix(path, root); name != "README.md" && !strings.Contains(all[root+"README.md"], "("+name+")") {
			t.Errorf("the README does not list %s", name)
		}
	}
}
