package node_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"evenkeel.dev/evenkeel/test/harness"
)

// lesson is a block of commands in the tutorial, and what the page says that they print.
type lesson struct{ commands, output string }

var (
	block = regexp.MustCompile("(?ms)^```(sh|text)\n(.*?)^```")
	// onlyReads matches commands that the reader may repeat until the cluster has caught up.
	onlyReads = regexp.MustCompile(`\A(evenkeel status|kubectl get|kubectl logs) .*\n\z`)
)

func readTutorial(t *testing.T) (lessons []lesson) {
	page, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "tutorial.md"))
	must(t, err)
	for _, match := range block.FindAllStringSubmatch(string(page), -1) {
		if match[1] == "sh" {
			lessons = append(lessons, lesson{commands: strings.ReplaceAll(match[2], "registry.example", registry)})
		} else {
			lessons[len(lessons)-1].output = match[2]
		}
	}
	if len(lessons) == 0 {
		t.Fatal("the tutorial has no commands")
	}
	return lessons
}

// check looks for the page's lines in what was printed, in their order. An ellipsis stands for any text.
func (l lesson) check(printed string) error {
	lines := strings.Split(printed, "\n")
	for want := range strings.Lines(l.output) {
		pattern := regexp.QuoteMeta(strings.Join(strings.Fields(want), " "))
		matches := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "…", ".*") + "$")
		at := slices.IndexFunc(lines, func(line string) bool { return matches.MatchString(strings.Join(strings.Fields(line), " ")) })
		if at < 0 {
			return fmt.Errorf("%sprinted\n%swhich lacks %q", l.commands, printed, want)
		}
		lines = lines[at+1:]
	}
	return nil
}

// The tutorial is also the test of make install, of the HPA on real CPU, and of the cost check.
func TestTheTutorial(t *testing.T) {
	needNode(t)
	if metricsServer == "" {
		t.Skip("this test needs METRICS_SERVER")
	}
	uninstall(t)
	t.Cleanup(func() {
		if t.Failed() {
			describe(t, "tutorial")
			_, _ = shell(context.Background(), "kubectl delete namespace tutorial; helm uninstall evenkeel --namespace "+ownNamespace)
		}
	})
	// Each block gets the variables that those before it have exported.
	exported := filepath.Join(t.TempDir(), "exported")
	must(t, os.WriteFile(exported, nil, 0o600))
	for _, l := range readTutorial(t) {
		began := time.Now()
		try := func() error {
			ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
			defer cancel()
			printed, err := shell(ctx, fmt.Sprintf(". %s\n%sexport -p >%[1]s", exported, l.commands))
			if err == nil {
				err = l.check(printed)
			}
			if err == nil {
				t.Logf("After %s:\n%s", time.Since(began).Round(time.Second), printed)
			}
			return err
		}
		if onlyReads.MatchString(l.commands) {
			eventually(t, try)
		} else {
			must(t, try())
		}
	}
}
