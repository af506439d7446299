package checkout

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

// Platform is a target of the Go compiler.
type Platform struct{ OS, Arch string }

func (p Platform) String() string { return p.OS + "-" + p.Arch }

// ParsePlatforms reads names like linux-amd64, and refuses those that Go cannot build.
func ParsePlatforms(names []string) ([]Platform, error) {
	list, err := exec.Command("go", "tool", "dist", "list").Output()
	if err != nil {
		return nil, fmt.Errorf("ask Go for its platforms: %w", err)
	}
	var platforms []Platform
	for _, name := range names {
		system, arch, _ := strings.Cut(name, "-")
		platform := Platform{system, arch}
		if !slices.Contains(strings.Fields(string(list)), system+"/"+arch) {
			return nil, fmt.Errorf("cannot build for %s: use Go's names, such as amd64 or arm64 for an architecture and linux-amd64 for a platform", name)
		}
		if !slices.Contains(platforms, platform) {
			platforms = append(platforms, platform)
		}
	}
	return platforms, nil
}

// Linux returns the platforms of nodes with these architectures.
func Linux(arches []string) ([]Platform, error) {
	var names []string
	for _, arch := range arches {
		names = append(names, "linux-"+arch)
	}
	return ParsePlatforms(names)
}
