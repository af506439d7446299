package operator

import (
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
)

// OptionsOf reads the controller's flags from its Deployment. It returns nil for any other Deployment.
func OptionsOf(d *appsv1.Deployment) *Options {
	for _, container := range d.Spec.Template.Spec.Containers {
		if slices.Contains(container.Args, "controller") && strings.Contains(d.Name+d.Labels["app.kubernetes.io/name"]+container.Image, "evenkeel") {
			options := OptionsFrom(container.Args)
			options.Namespace = d.Namespace
			return options
		}
	}
	return nil
}

// OptionsFrom reads the flags that it knows among a controller's arguments. A flag of another version keeps its default.
func OptionsFrom(args []string) *Options {
	options, flags := &Options{}, pflag.NewFlagSet("", pflag.ContinueOnError)
	options.AddFlags(flags)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	_ = flags.Parse(args) // Whatever it reads will do.
	return options
}
