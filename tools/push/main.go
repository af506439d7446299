// Command push is "make push" and "make example". It builds an image for the nodes
// of the current kubectl context, and pushes it.
package main

import (
	"flag"
	"fmt"
	"log"
	"strings"

	"evenkeel.dev/evenkeel/tools/internal/checkout"
	"evenkeel.dev/evenkeel/tools/internal/cluster"
	"evenkeel.dev/evenkeel/tools/internal/registry"
)

// exampleTag is the one that the tutorial's manifests name.
const exampleTag = "1"

type options struct {
	checkout checkout.Settings
	registry registry.Registry
	arches   string
	example  bool
}

func main() {
	var o options
	o.checkout.Flags()
	o.registry.Flags()
	flag.StringVar(&o.arches, "arches", "", "architectures to build, if not those of the nodes")
	flag.BoolVar(&o.example, "example", false, "push the tutorial's application instead of Evenkeel")
	flag.Parse()
	log.SetFlags(0)
	if err := o.push(); err != nil {
		log.Fatal(err)
	}
}

func (o options) push() error {
	program, tag := checkout.Operator, o.checkout.Version
	if o.example {
		program, tag = checkout.Example, exampleTag
	}
	if err := o.checkout.Enter(); err != nil {
		return err
	}
	platforms, err := o.platforms()
	if err != nil {
		return err
	}
	repository, err := o.registry.Open(program.Name)
	if err != nil {
		return err
	}
	binaries, err := program.Compile(platforms, o.checkout.LDFlags)
	if err != nil {
		return err
	}
	image, err := checkout.Image(binaries)
	if err != nil {
		return err
	}
	digest, err := repository.PushImage(tag, image)
	if err != nil {
		return err
	}
	fmt.Printf("Pushed %s:%s@%s\n", repository, tag, digest)
	return nil
}

// platforms needs a cluster only if the user named no architecture.
func (o options) platforms() ([]checkout.Platform, error) {
	if arches := strings.Fields(o.arches); len(arches) > 0 {
		return checkout.Linux(arches)
	}
	target, err := cluster.Current()
	if err != nil {
		return nil, fmt.Errorf("%w\nTo push with no cluster, name the architectures, such as ARCHES=amd64", err)
	}
	fmt.Printf("Building for the nodes of %s.\n", target)
	return target.Platforms(nil)
}
