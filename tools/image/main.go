// Command image packs a static binary and Mozilla's root certificates into an OCI archive, with no container engine.
// The image runs the binary under its own file name, and passes it this command's arguments by default.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"evenkeel.dev/evenkeel/tools/internal/image"
)

func main() {
	binary, out := flag.String("binary", "", "static Linux binary"), flag.String("out", "", "archive to write")
	arch, name := flag.String("arch", "amd64", "the binary's architecture"), flag.String("name", "evenkeel:latest", "name and tag")
	flag.Parse()
	log.SetFlags(0)
	code, err := os.ReadFile(*binary)
	if err != nil {
		log.Fatal(err)
	}
	archive, err := image.Archive(image.Program{Name: filepath.Base(*binary), Args: flag.Args(), Arch: *arch, Code: code}, *name)
	if err == nil {
		err = os.WriteFile(*out, archive, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Wrote %s, %d MiB\n", *name, len(archive)>>20)
}
