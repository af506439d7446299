// Package checkout compiles the programs of the clone that is the working directory.
package checkout

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"evenkeel.dev/evenkeel/tools/internal/image"
)

// Chart is the folder of the Helm chart.
const Chart = "deploy/evenkeel"

// Program is a command of this repository. Its binary and its image are both called Name.
type Program struct {
	Name    string
	Package string
	Args    []string // What its image passes by default.
}

// The programs that have an image.
var (
	Operator = Program{Name: "evenkeel", Package: "./cmd/evenkeel", Args: []string{"controller"}}
	Example  = Program{Name: "evenkeel-example", Package: "./examples/app"}
)

// Binary is a compiled program.
type Binary struct {
	Program  Program
	Platform Platform
	Code     []byte
}

// FileName is the name that the binary's system expects.
func (b Binary) FileName() string {
	if b.Platform.OS == "windows" {
		return b.Program.Name + ".exe"
	}
	return b.Program.Name
}

// Compile builds the program for each platform, and leaves the binaries in dist/OS-ARCH.
func (p Program) Compile(platforms []Platform, ldflags string) ([]Binary, error) {
	var binaries []Binary
	for _, platform := range platforms {
		fmt.Printf("Compiling %s for %s. The first time can take some minutes.\n", p.Name, platform)
		binary := Binary{Program: p, Platform: platform}
		file := filepath.Join("dist", platform.String(), binary.FileName())
		build := exec.Command("go", "build", "-trimpath", "-ldflags", ldflags, "-o", file, p.Package)
		build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+platform.OS, "GOARCH="+platform.Arch)
		build.Stdout, build.Stderr = os.Stdout, os.Stderr
		err := build.Run()
		if err == nil {
			binary.Code, err = os.ReadFile(file)
		}
		if err != nil {
			return nil, fmt.Errorf("compile %s for %s: %w", p.Name, platform, err)
		}
		binaries = append(binaries, binary)
	}
	return binaries, nil
}

// Image returns one image for all the binaries that run on Linux.
func Image(binaries []Binary) (v1.ImageIndex, error) {
	var programs []image.Program
	for _, b := range binaries {
		if b.Platform.OS == "linux" {
			programs = append(programs, image.Program{Name: b.Program.Name, Args: b.Program.Args, Arch: b.Platform.Arch, Code: b.Code})
		}
	}
	return image.Index(programs)
}
