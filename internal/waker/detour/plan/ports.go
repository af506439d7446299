package plan

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"

	"evenkeel.dev/evenkeel/internal/names"
)

// SliceName returns the name of a detour. Detours are found again by it, so it must never change.
func SliceName(workload Workload, service string, family Family) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%s", workload.Group, workload, family))
	return names.Fit(service, "-evenkeel-"+hex.EncodeToString(sum[:5]), names.Subdomain)
}

// Ports are the numbers that the wakers can listen on.
type Ports struct {
	First, Last int32
	// Namespace is the workload's. It spreads detours of one name over the numbers.
	Namespace string
	// Claimed reports whether a number belongs to any detour but the named one of this namespace.
	Claimed func(number int32, except string) bool
}

// number gives each TCP port of a Service a number on the wakers, and reports false if there are too few.
// A port keeps its number in earlier for as long as nothing else claims it.
func (p *planner) number(name string, spec *ServiceSpec, earlier []Port, moves int) ([]Port, bool) {
	free := func(number int32) bool {
		return number >= p.Ports.First && number <= p.Ports.Last && !p.given[number] && !p.Ports.Claimed(number, name)
	}
	var ports []Port
	for _, port := range spec.tcpPorts() {
		kept := Port{Name: port.Name, AppProtocol: port.AppProtocol}
		if at := slices.IndexFunc(earlier, func(other Port) bool { return other.Name == port.Name }); at >= 0 && free(earlier[at].Number) {
			kept.Number = earlier[at].Number
			p.given[kept.Number] = true
		}
		ports = append(ports, kept)
	}
	// A number is found by hash, so that one which is given up is seldom taken at once, while proxies may still send to it.
	count := uint32(p.Ports.Last - p.Ports.First + 1)
	for i := range ports {
		if ports[i].Number != 0 {
			continue
		}
		sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%s/%d", p.Ports.Namespace, name, ports[i].Name, moves))
		start := binary.BigEndian.Uint32(sum[:]) % count
		for step := uint32(0); step < count && ports[i].Number == 0; step++ {
			if number := p.Ports.First + int32((start+step)%count); free(number) {
				ports[i].Number, p.given[number] = number, true
			}
		}
		if ports[i].Number == 0 {
			return nil, false
		}
	}
	return ports, true
}
