// Command publish is "make publish" and "make release". It compiles Evenkeel for the platforms in its arguments,
// pushes the image and the chart, writes the files of the release to dist/, and can upload those to GitHub.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"evenkeel.dev/evenkeel/tools/internal/checkout"
	"evenkeel.dev/evenkeel/tools/internal/registry"
	"evenkeel.dev/evenkeel/tools/internal/release"
)

type options struct {
	checkout checkout.Settings
	registry registry.Registry
	github   string
}

func main() {
	var o options
	o.checkout.Flags()
	o.registry.Flags()
	flag.StringVar(&o.github, "github", "", "OWNER/NAME of the repository that gets a GitHub release")
	flag.Parse()
	log.SetFlags(0)
	// The workflow passes the name of its repository, which may have capitals.
	o.registry.Prefix = strings.ToLower(o.registry.Prefix)
	plan, err := o.check(flag.Args())
	if err != nil {
		log.Fatalf("%v\nNothing was built or published.", err)
	}
	if err := o.publish(plan); err != nil {
		log.Fatal(err)
	}
}

// plan is a release that has passed every check that needs no compiling.
type plan struct {
	platforms      []checkout.Platform
	images, charts registry.Repository
}

func (o options) check(platformNames []string) (p plan, err error) {
	if err := o.checkout.Enter(); err != nil {
		return p, err
	}
	if p.platforms, err = checkout.ParsePlatforms(platformNames); err != nil {
		return p, err
	}
	if !slices.ContainsFunc(p.platforms, func(p checkout.Platform) bool { return p.OS == "linux" }) {
		return p, errors.New("PLATFORMS has nothing to make the image from: add linux-amd64 or linux-arm64")
	}
	if o.github != "" {
		if err := checkGitHub(o.github, o.checkout.Version); err != nil {
			return p, err
		}
	}
	if p.images, err = o.registry.Open("evenkeel"); err != nil {
		return p, err
	}
	// The chart has the image's name and tag, so it needs a path of its own.
	p.charts, err = o.registry.Open("charts/evenkeel")
	return p, err
}

func (o options) publish(p plan) error {
	binaries, err := checkout.Operator.Compile(p.platforms, o.checkout.LDFlags)
	if err != nil {
		return err
	}
	r := release.Release{Source: os.DirFS("."), Version: o.checkout.Version, Binaries: binaries, Image: p.images.String()}
	files, err := r.Files()
	if err != nil {
		return err
	}
	paths, err := files.Write()
	if err != nil {
		return err
	}
	notes, err := p.push(r)
	if err != nil {
		return err
	}
	fmt.Print(notes)
	if o.github == "" {
		return nil
	}
	return uploadToGitHub(o.github, r.Version, notes, paths)
}

// push stores the image and then the chart that names it, and returns where they are.
// It can be repeated, but it replaces neither with other content.
func (p plan) push(r release.Release) (string, error) {
	image, imageErr := checkout.Image(r.Binaries)
	packed, packErr := r.Chart()
	if err := errors.Join(imageErr, packErr); err != nil {
		return "", err
	}
	chart, err := registry.NewChart(packed.Description, packed.Archive)
	if err != nil {
		return "", err
	}
	if err := errors.Join(p.images.CheckUnchanged(r.Version, image), p.charts.CheckUnchanged(r.Version, chart)); err != nil {
		return "", err
	}
	digest, err := p.images.PushImage(r.Version, image)
	if err != nil {
		return "", err
	}
	if err := p.charts.PushChart(r.Version, chart); err != nil {
		return "", err
	}
	return fmt.Sprintf("The image is `%[1]s:%[3]s@%[4]s`. To install it:\n\n"+
		"    helm install evenkeel oci://%[2]s --version %[3]s --namespace evenkeel-system --create-namespace\n",
		p.images, p.charts, r.Version, digest), nil
}
