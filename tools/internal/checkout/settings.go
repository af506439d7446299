package checkout

import (
	"flag"
	"fmt"
	"os"

	"golang.org/x/mod/semver"
)

// Settings are what the Makefile tells every command that compiles.
type Settings struct {
	Root    string
	Version string
	LDFlags string
}

// Flags binds the settings to the command line.
func (s *Settings) Flags() {
	flag.StringVar(&s.Root, "root", ".", "the clone")
	flag.StringVar(&s.Version, "version", "", "the version to build, such as 1.2.3")
	flag.StringVar(&s.LDFlags, "ldflags", "", "flags for Go's linker")
}

// Enter checks the version and makes the clone the working directory, so that a path
// in ARGS or KUBECONFIG means what it meant to the user who ran make.
func (s *Settings) Enter() error {
	// Canonical drops a "+build" suffix, which no image tag can hold.
	if tag := "v" + s.Version; semver.Canonical(tag) != tag {
		return fmt.Errorf("VERSION %q: write it like 1.2.3 or 1.2.3-rc.1, as Helm asks", s.Version)
	}
	return os.Chdir(s.Root)
}
