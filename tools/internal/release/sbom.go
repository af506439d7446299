package release

import (
	"bytes"
	"cmp"
	"debug/buildinfo"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/CycloneDX/cyclonedx-go"
)

// sbom lists, in CycloneDX, the standard library and every module that is linked into one of the binaries.
// It reads the binaries and not go.mod, which also names what only tests use.
func (r Release) sbom() ([]byte, error) {
	libraries := map[string]cyclonedx.Component{}
	for _, binary := range r.Binaries {
		info, err := buildinfo.Read(bytes.NewReader(binary.Code))
		if err != nil {
			return nil, fmt.Errorf("list the modules of the binary for %s: %w", binary.Platform, err)
		}
		// Scanners know the standard library under this name.
		standard := library("stdlib", strings.TrimPrefix(strings.Fields(info.GoVersion)[0], "go"))
		libraries[standard.BOMRef] = standard
		for _, module := range info.Deps {
			module = cmp.Or(module.Replace, module)
			component := library(module.Path, module.Version)
			libraries[component.BOMRef] = component
		}
	}
	var components []cyclonedx.Component
	for _, ref := range slices.Sorted(maps.Keys(libraries)) {
		components = append(components, libraries[ref])
	}
	bom := cyclonedx.NewBOM()
	bom.Metadata = &cyclonedx.Metadata{Component: &cyclonedx.Component{Type: cyclonedx.ComponentTypeApplication, Name: "evenkeel", Version: r.Version}}
	bom.Components = &components
	var out bytes.Buffer
	err := cyclonedx.NewBOMEncoder(&out, cyclonedx.BOMFileFormatJSON).SetPretty(true).EncodeVersion(bom, cyclonedx.SpecVersion1_6)
	return out.Bytes(), err
}

func library(path, version string) cyclonedx.Component {
	// A package URL escapes the plus sign of v2.0.0+incompatible.
	purl := "pkg:golang/" + path + "@" + url.QueryEscape(version)
	return cyclonedx.Component{Type: cyclonedx.ComponentTypeLibrary, Name: path, Version: version, PackageURL: purl, BOMRef: purl}
}
