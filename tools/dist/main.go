// Command dist is "make dist". It compiles Evenkeel for the platforms in its arguments,
// and writes the files of a release to dist/.
package main

import (
	"flag"
	"log"
	"os"

	"evenkeel.dev/evenkeel/tools/internal/checkout"
	"evenkeel.dev/evenkeel/tools/internal/release"
)

func main() {
	var settings checkout.Settings
	settings.Flags()
	flag.Parse()
	log.SetFlags(0)
	if err := dist(settings, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func dist(settings checkout.Settings, platformNames []string) error {
	if err := settings.Enter(); err != nil {
		return err
	}
	platforms, err := checkout.ParsePlatforms(platformNames)
	if err != nil {
		return err
	}
	binaries, err := checkout.Operator.Compile(platforms, settings.LDFlags)
	if err != nil {
		return err
	}
	files, err := release.Release{Source: os.DirFS("."), Version: settings.Version, Binaries: binaries}.Files()
	if err != nil {
		return err
	}
	_, err = files.Write()
	return err
}
