package docs_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/internal/cli"
)

// checkCommand returns what is wrong with the arguments of evenkeel. It runs nothing.
func checkCommand(args []string) error {
	cmd, rest, err := cli.NewRoot("evenkeel").Find(args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	if cmd.HasSubCommands() && cmd.Flags().NArg() > 0 {
		return fmt.Errorf("%s has no command %q", cmd.CommandPath(), cmd.Flags().Arg(0))
	}
	return nil
}

// commandFaults returns the faults of a page's evenkeel and make commands, and how many it has.
func commandFaults(text, makefile string) (faults []string, checked int) {
	for _, words := range commands(text) {
		var err error
		switch program := strings.TrimPrefix(words[0], "bin/"); {
		case len(words) == 1, words[1] == "completion": // Cobra adds that command only when it runs.
			continue
		case program == "evenkeel":
			err = checkCommand(words[1:])
		case program != "make":
			continue
		case !strings.Contains(makefile, "\n"+words[1]+":"):
			err = fmt.Errorf("the Makefile has no target %q", words[1])
		}
		if checked++; err != nil {
			faults = append(faults, fmt.Sprintf("%s: %v", strings.Join(words, " "), err))
		}
	}
	return faults, checked
}

func TestCommandsExist(t *testing.T) {
	total := 0
	for path, text := range pages(t) {
		faults, checked := commandFaults(text, read(t, root+"Makefile"))
		for _, fault := range faults {
			t.Errorf("%s: %s", path, fault)
		}
		total += checked
	}
	if total == 0 {
		t.Error("found no command")
	}
}

func TestWrongCommandsAreFound(t *testing.T) {
	for text, want := range map[string]int{
		"Run `evenkeel promot web`, or `evenkeel set picture`.":               2,
		"```sh\nhelm template . | evenkeel lint --stricter\n```":              1,
		"```sh\nbin/evenkeel wait web \\\n  --timeout soon && make tea\n```":  2,
		"```console\n$ evenkeel status -Z\nevenkeel prints this\n```":         1,
		"```sh\nhelm uninstall evenkeel --wait  # evenkeel is then gone\n```": 0,
	} {
		if faults, _ := commandFaults(text, ""); len(faults) != want {
			t.Errorf("found %q in %q, want %d faults", faults, text, want)
		}
	}
}

// source returns the text of the Go files under these folders: either the tests, or all others.
func source(t *testing.T, tests bool, folders ...string) string {
	var all strings.Builder
	for _, folder := range folders {
		err := filepath.WalkDir(root+folder, func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".go") && strings.HasSuffix(path, "_test.go") == tests {
				all.WriteString(read(t, path))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return all.String()
}

var (
	repositoryPath = regexp.MustCompile(`^(\./)?(\.ci|api|bench|cmd|demo|deploy|docs|examples|internal|sandbox|test|tools)/[\w./-]+$`)
	testName       = regexp.MustCompile(`^Test[A-Z]\w+$`)
)

func TestPathsExist(t *testing.T) {
	checked := 0
	for page, text := range pages(t) {
		for _, word := range slices.Concat(commands(text)...) {
			if !repositoryPath.MatchString(word) {
				continue
			}
			if _, err := os.Stat(root + strings.TrimSuffix(word, "/...")); err != nil {
				t.Errorf("%s names %s, which does not exist", page, word)
			}
			checked++
		}
	}
	if checked == 0 {
		t.Error("found no path")
	}
}

func TestNamedTestsExist(t *testing.T) {
	tests, checked := source(t, true, "deploy", "internal", "sandbox", "test", "tools"), 0
	for page, text := range pages(t) {
		if filepath.Base(page) == "moving-from-argo.md" {
			continue // It names Argo Rollouts' tests.
		}
		for _, word := range slices.Concat(commands(text)...) {
			if !testName.MatchString(word) {
				continue
			}
			if !strings.Contains(tests, "func "+word+"(") {
				t.Errorf("%s names %s, which does not exist", page, word)
			}
			checked++
		}
	}
	if checked == 0 {
		t.Error("found no test's name")
	}
}

// A user searches the page for the words on their screen, so those must be the product's own.
func TestTroubleshootingQuotesTheProduct(t *testing.T) {
	page, product := read(t, root+"docs/troubleshooting.md"), source(t, false, "internal")
	for heading, inProduct := range map[string]string{
		"Event":           strings.Join(reasons(t), "\n"),
		"Its message has": product, "The log says": product, "It waits for": product, "The cause has": product,
	} {
		quotes := column(page, heading)
		for _, quote := range quotes {
			if !strings.Contains(inProduct, quote) {
				t.Errorf("the column %q quotes %q, which the product never says", heading, quote)
			}
		}
		if len(quotes) == 0 {
			t.Errorf("found no quote in a column %q", heading)
		}
	}
}
