// Command install is "make install". It builds Evenkeel's image for the nodes of the current
// kubectl context, pushes it, and installs or upgrades the chart. Its arguments go to Helm.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"strings"

	"evenkeel.dev/evenkeel/tools/internal/checkout"
	"evenkeel.dev/evenkeel/tools/internal/cluster"
	"evenkeel.dev/evenkeel/tools/internal/registry"
)

type options struct {
	checkout checkout.Settings
	registry registry.Registry
	arches   string
}

func main() {
	var o options
	o.checkout.Flags()
	o.registry.Flags()
	flag.StringVar(&o.arches, "arches", "", "architectures to build, if not those of the nodes")
	flag.Parse()
	log.SetFlags(0)
	plan, err := o.check(flag.Args())
	if err != nil {
		log.Fatalf("%v\nNothing was built or changed.", err)
	}
	if err := plan.install(o.checkout); err != nil {
		log.Fatal(err)
	}
}

// plan is an install that has passed every check that needs no compiling.
type plan struct {
	helm       helm
	repository registry.Repository
	platforms  []checkout.Platform
}

func (o options) check(helmArgs []string) (plan, error) {
	if err := errors.Join(o.checkout.Enter(), checkHelm(helmArgs)); err != nil {
		return plan{}, err
	}
	target, err := cluster.Current()
	if err != nil {
		return plan{}, err
	}
	fmt.Printf("Installing into the namespace %s of %s.\n", namespace, target)
	if err := target.CheckAdmin(); err != nil {
		return plan{}, err
	}
	p := plan{helm: helm{target, helmArgs}}
	if p.platforms, err = target.Platforms(strings.Fields(o.arches)); err != nil {
		return plan{}, err
	}
	if p.repository, err = o.registry.Open(checkout.Operator.Name); err != nil {
		return plan{}, err
	}
	return p, p.helm.rehearse(p.repository)
}

func (p plan) install(settings checkout.Settings) error {
	binaries, err := checkout.Operator.Compile(p.platforms, settings.LDFlags)
	if err != nil {
		return err
	}
	image, err := checkout.Image(binaries)
	if err != nil {
		return err
	}
	digest, err := image.Digest()
	if err != nil {
		return err
	}
	// Each build has a tag of its own. Moving one would leave the image that a rollback
	// needs with no tag, and registries delete such images.
	tag := settings.Version + "-" + digest.Hex[:12]
	if _, err := p.repository.PushImage(tag, image); err != nil {
		return err
	}
	fmt.Printf("Pushed %s:%s@%s\nRunning Helm, which waits for the pods.\n", p.repository, tag, digest)
	if err := p.helm.upgrade(p.repository, digest); err != nil {
		return err
	}
	fmt.Printf("Done in %s. To see the pods: %s\n", p.helm.cluster, p.helm.kubectl("get pods"))
	return nil
}
