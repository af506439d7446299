package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	autoscale "evenkeel.dev/evenkeel/internal/autoscale/plan"
)

const ipv4, ipv6 Family = "IPv4", "IPv6"

// scene plays the cluster and the wakers for a planner.
type scene struct {
	World
	t *testing.T
	// claimed has the ports of other workloads, and shunned those that the wakers do not listen on.
	claimed, shunned map[int32]bool
	// answer is the API server's to each Store and Try.
	answer func(Write) Outcome
	made   int
	last   Plan
}

// newScene returns a workload that is awake, has one Service and two wakers, and has no detour yet.
func newScene(t *testing.T, edit ...func(*corev1.ServiceSpec)) *scene {
	service := &corev1.Service{Spec: corev1.ServiceSpec{
		Selector: map[string]string{"app": "web"}, ClusterIP: "10.96.0.9", IPFamilies: []corev1.IPFamily{corev1.IPv4Protocol},
		Ports: []corev1.ServicePort{{Name: "http", Port: 80, Protocol: corev1.ProtocolTCP, AppProtocol: new("kubernetes.io/h2c")}},
	}}
	for _, change := range edit {
		change(&service.Spec)
	}
	s := &scene{t: t, claimed: map[int32]bool{}, shunned: map[int32]bool{}, answer: func(Write) Outcome { return Outcome{} }}
	s.World = World{
		Now: time.Unix(1e9, 0), Workload: Workload{Group: "apps", Kind: "Deployment", Name: "web", UID: "web-1"}, Mode: autoscale.DetourIfUnready,
		Services:     []Service{{Name: "web", Spec: NewServiceSpec(service), HasReadyPod: true, Selects: Selected}},
		WakerService: "ops/waker", Wakers: []Waker{newWaker("1"), newWaker("2")},
		Ports: Ports{First: 10000, Last: 10099, Namespace: "shop", Claimed: func(number int32, _ string) bool { return s.claimed[number] }},
	}
	return s
}

func newWaker(n string) Waker {
	return Waker{Addresses: map[Family]string{ipv4: "10.0.0." + n}, Node: "node-" + n, Ready: true, Contact: Following}
}

// asleep returns a scene whose detour is open and at rest.
func asleep(t *testing.T) *scene {
	s := newScene(t)
	s.Mode, s.Services[0].HasReadyPod = autoscale.DetourOn, false
	s.wantWrites("store []", "store [10.0.0.1 10.0.0.2]")
	return s
}

// settle plans and writes until nothing is left to write, and returns a line for each write.
func (s *scene) settle() (writes []string) {
	s.t.Helper()
	for range 10 {
		s.listen()
		s.last = Next(s.World)
		if s.Memory = s.last.Memory; len(s.last.Writes) == 0 {
			return writes
		}
		for _, write := range s.last.Writes {
			var addresses []string
			for _, endpoint := range write.Slice.Endpoints {
				addresses = append(addresses, endpoint.Address)
			}
			writes = append(writes, fmt.Sprint(write.Action, " ", addresses))
			s.apply(write)
		}
	}
	s.t.Fatalf("the writes do not end: %q", writes)
	return nil
}

func (s *scene) listen() {
	for i := range s.Wakers {
		if s.Wakers[i].Listens = map[types.UID][]int32{}; s.Wakers[i].Contact != Following {
			continue
		}
		for _, slice := range s.Slices {
			ports := []int32{}
			for _, port := range slice.Ports {
				if !s.shunned[port.Number] {
					ports = append(ports, port.Number)
				}
			}
			s.Wakers[i].Listens[slice.UID] = ports
		}
	}
}

func (s *scene) apply(write Write) {
	at := slices.IndexFunc(s.Slices, func(slice Slice) bool { return slice.Name == write.Slice.Name })
	if write.Action == Delete {
		s.Slices = slices.Delete(s.Slices, at, at+1)
		return
	}
	outcome := s.answer(write)
	s.Memory = s.Memory.After(write, outcome, s.Now)
	if write.Action == Try || outcome.Error != "" {
		return
	}
	if at < 0 {
		s.made++
		at, s.Slices = len(s.Slices), append(s.Slices, Slice{UID: types.UID(fmt.Sprint("slice-", s.made))})
	}
	write.Slice.UID, write.Slice.Spoilt = s.Slices[at].UID, outcome.Altered
	s.Slices[at] = write.Slice
}

func (s *scene) wantWrites(want ...string) {
	s.t.Helper()
	if diff := cmp.Diff(want, s.settle()); diff != "" {
		s.t.Fatalf("writes (-want +got):\n%s", diff)
	}
}

// wantState checks the last plan. An empty problem stands for none.
func (s *scene) wantState(inPlace bool, problem string) {
	s.t.Helper()
	if s.last.InPlace != inPlace || !strings.Contains(s.last.Problem, problem) || problem == "" && s.last.Problem != "" {
		s.t.Fatalf("in place is %t and the problem %q, want %t and %q", s.last.InPlace, s.last.Problem, inPlace, problem)
	}
}

// wait lets the time pass that the last plan asked for.
func (s *scene) wait(want time.Duration) {
	s.t.Helper()
	if s.last.Recheck != want {
		s.t.Fatalf("the plan asks to be made again in %s, want %s", s.last.Recheck, want)
	}
	s.Now = s.Now.Add(want)
}

func TestADetourIsOpenOnlyWhileItIsNeeded(t *testing.T) {
	for _, c := range []struct {
		mode        autoscale.DetourMode
		ready, open bool
	}{
		{autoscale.DetourOff, true, false}, {autoscale.DetourOff, false, false},
		{autoscale.DetourIfUnready, true, false}, {autoscale.DetourIfUnready, false, true},
		{autoscale.DetourOn, true, true}, {autoscale.DetourOn, false, true},
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			s := newScene(t)
			s.Mode, s.Services[0].HasReadyPod = c.mode, c.ready
			if c.open {
				s.wantWrites("store []", "store [10.0.0.1 10.0.0.2]") // The wakers must listen first.
			} else {
				s.wantWrites("store []")
			}
			s.wantState(c.mode == autoscale.DetourOn, "")
			s.wait(0)

			s.Memory = Memory{}
			s.wantWrites()
		})
	}
}

func TestItClosesAsSoonAsANewPodIsReady(t *testing.T) {
	s := asleep(t)
	s.Mode = autoscale.DetourIfUnready
	s.wantWrites()
	s.Services[0].HasReadyPod = true
	s.wantWrites("store []")
}

func TestItStaysOpenForPodsThatMayBeGoing(t *testing.T) {
	begin := func() *scene {
		s := newScene(t)
		s.Mode = autoscale.DetourOn
		s.settle()
		s.Now, s.Mode = s.Now.Add(time.Hour), autoscale.DetourIfUnready
		s.wantWrites()
		s.wantState(false, "")
		return s
	}
	s := begin()
	s.wait(doubtFor)
	s.wantWrites("store []")

	s = begin()
	s.Services[0].HasReadyPod = false
	s.wantWrites()
	s.Services[0].HasReadyPod = true
	s.wantWrites("store []")
}

func TestOpenDetoursFollowTheWakers(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(*scene)
		writes  []string
		inPlace bool
	}{
		"one stops":              {func(s *scene) { s.Wakers[0].Ready = false }, []string{"store [10.0.0.2]"}, true},
		"one is lost":            {func(s *scene) { s.Wakers[1].Contact = Lost }, []string{"store [10.0.0.1]"}, true},
		"one is added":           {func(s *scene) { s.Wakers = append(s.Wakers, newWaker("3")) }, []string{"store [10.0.0.1 10.0.0.2 10.0.0.3]"}, true},
		"a new one is not heard": {func(s *scene) { s.Wakers = append(s.Wakers, newWaker("3")); s.Wakers[2].Contact = Unheard }, nil, true},
		"all are lost":           {func(s *scene) { s.Wakers[0].Contact, s.Wakers[1].Contact = Lost, Lost }, nil, false},
		"all are gone":           {func(s *scene) { s.Wakers = nil }, []string{"store []"}, false},
		"a new leader has heard none": {func(s *scene) {
			s.Memory, s.Wakers[0].Contact, s.Wakers[1].Contact = Memory{}, Unheard, Unheard
		}, nil, false},
		"a new leader has heard one": {func(s *scene) { s.Memory, s.Wakers[0].Contact = Memory{}, Unheard }, nil, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := asleep(t)
			c.change(s)
			s.listen()
			if first := Next(s.World); first.InPlace != c.inPlace {
				t.Errorf("before any write, in place is %t", first.InPlace)
			}
			s.wantWrites(c.writes...)
			s.wantState(c.inPlace, "")
		})
	}
}

func TestALackOfWakersIsAProblemOnceItLasts(t *testing.T) {
	for problem, change := range map[string]func(*Waker){
		"No waker is ready":                          func(w *Waker) { w.Ready = false },
		"cannot reach any waker":                     func(w *Waker) { w.Contact = Lost },
		"has an IPv4 address, and no waker has one.": func(w *Waker) { w.Addresses = map[Family]string{ipv6: "fd00::1"} },
	} {
		t.Run(problem, func(t *testing.T) {
			s := asleep(t)
			change(&s.Wakers[0])
			change(&s.Wakers[1])
			s.settle()
			s.wantState(false, "")
			s.wait(wakerGrace)
			s.wantWrites()
			s.wantState(false, problem)

			s.Wakers[0] = newWaker("1")
			s.wantWrites("store [10.0.0.1]")
			s.wantState(true, "")
		})
	}
}

func TestServicesThatCannotBeServed(t *testing.T) {
	for problem, edit := range map[string]func(*corev1.ServiceSpec){
		"is headless":             func(s *corev1.ServiceSpec) { s.ClusterIP = corev1.ClusterIPNone },
		"is of type ExternalName": func(s *corev1.ServiceSpec) { s.Type = corev1.ServiceTypeExternalName },
		"has no selector":         func(s *corev1.ServiceSpec) { s.Selector = nil },
		"has no TCP port":         func(s *corev1.ServiceSpec) { s.Ports[0].Protocol = corev1.ProtocolUDP },
		"has 101 TCP ports":       func(s *corev1.ServiceSpec) { s.Ports = slices.Repeat(s.Ports, 101) },
		"sets publishNotReady":    func(s *corev1.ServiceSpec) { s.PublishNotReadyAddresses = true },
		"has internalTraffic":     func(s *corev1.ServiceSpec) { s.InternalTrafficPolicy = new(corev1.ServiceInternalTrafficPolicyLocal) },
		"has externalTraffic":     func(s *corev1.ServiceSpec) { s.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal },
	} {
		t.Run(problem, func(t *testing.T) {
			s := asleep(t)
			s.Services[0].Spec = newScene(t, edit).Services[0].Spec
			s.wantWrites("delete [10.0.0.1 10.0.0.2]")
			s.wantState(false, "Service web "+problem)
		})
	}
}

func TestOtherReasonsToGiveADetourUp(t *testing.T) {
	const deleted = "delete [10.0.0.1 10.0.0.2]"
	for name, c := range map[string]struct {
		change         func(*scene)
		write, problem string
	}{
		"the key is removed":     {func(s *scene) { s.Services = nil }, deleted, ""},
		"the Service is deleted": {func(s *scene) { s.Services[0].Spec = nil }, deleted, "Service web does not exist"},
		"the waker is removed":   {func(s *scene) { s.WakerService = "" }, deleted, "No waker is installed"},
		"it selects other pods":  {func(s *scene) { s.Services[0].Selects = NotSelected }, "store []", "selects none of this workload's pods"},
	} {
		t.Run(name, func(t *testing.T) {
			s := asleep(t)
			c.change(s)
			s.wantWrites(c.write)
			s.wantState(false, c.problem)
		})
	}
}

func TestItIsNotInPlaceUntilTheSelectorIsChecked(t *testing.T) {
	s := asleep(t)
	s.Services[0].Selects = Unchecked
	s.wantWrites()
	s.wantState(false, "")
}

func TestEachTCPPortOfEachFamilyGetsANumber(t *testing.T) {
	s := newScene(t, func(spec *corev1.ServiceSpec) {
		spec.IPFamilies = append(spec.IPFamilies, corev1.IPv6Protocol)
		spec.Ports = append(spec.Ports, corev1.ServicePort{Name: "dns", Port: 53, Protocol: corev1.ProtocolUDP}, corev1.ServicePort{Name: "tls", Port: 443, Protocol: corev1.ProtocolTCP})
	})
	s.Mode, s.Ports.Last = autoscale.DetourOn, s.Ports.First+3
	s.Wakers[0].Addresses[ipv6] = "fd00::1"
	s.wantWrites("store []", "store []", "store [10.0.0.1 10.0.0.2]", "store [fd00::1]")
	s.wantState(true, "")
	var numbers []int32
	for _, slice := range s.Slices {
		want := []Port{{"http", slice.Ports[0].Number, "kubernetes.io/h2c"}, {"tls", slice.Ports[1].Number, ""}}
		if diff := cmp.Diff(want, slice.Ports); diff != "" {
			t.Errorf("the ports for %s (-want +got):\n%s", slice.Family, diff)
		}
		numbers = append(numbers, want[0].Number, want[1].Number)
	}
	if slices.Sort(numbers); !slices.Equal(numbers, []int32{10000, 10001, 10002, 10003}) {
		t.Errorf("the numbers are %v", numbers)
	}
	if len(s.last.Warnings) != 1 || !strings.Contains(s.last.Warnings[0], "Port 53 of Service web is UDP") {
		t.Errorf("the warnings are %q", s.last.Warnings)
	}

	s.claimed[10000] = true
	s.settle()
	s.wantState(false, "no port left")
}

func TestAPortMovesIfAnotherSliceClaimsIt(t *testing.T) {
	s := asleep(t)
	before := s.Slices[0].Ports[0].Number
	s.claimed[before] = true
	s.wantWrites("store [10.0.0.1 10.0.0.2]")
	s.wantState(true, "")
	if s.Slices[0].Ports[0].Number == before {
		t.Fatal("it has kept its port")
	}
	clear(s.claimed)
	s.wantWrites()
}

func TestAPortMovesAFewTimesIfNoWakerListensOnIt(t *testing.T) {
	s := asleep(t)
	s.shunned[s.Slices[0].Ports[0].Number] = true
	s.wantWrites()
	s.wait(moveAfter)
	s.wantWrites("store [10.0.0.1 10.0.0.2]")
	s.wantState(true, "")

	for number := s.Ports.First; number <= s.Ports.Last; number++ {
		s.shunned[number] = true
	}
	writes := s.settle()
	for ; s.last.Recheck > 0; writes = append(writes, s.settle()...) {
		s.wait(s.last.Recheck)
	}
	if s.wantState(false, "No waker listens for Service web"); len(writes) == 0 || len(writes) > mostMoves {
		t.Errorf("it wrote %q", writes)
	}
}

func TestEditsAreRepairedInOneWrite(t *testing.T) {
	for name, edit := range map[string]func(*scene){
		"deleted":       func(s *scene) { s.Slices = nil },
		"emptied":       func(s *scene) { s.Slices[0].Endpoints = nil },
		"redirected":    func(s *scene) { s.Slices[0].Endpoints = []Endpoint{{Address: "10.9.9.9"}} },
		"another port":  func(s *scene) { s.Slices[0].Ports = []Port{{Name: "http", Number: 80}} },
		"disowned":      func(s *scene) { s.Slices[0].Owner = "" },
		"relabelled":    func(s *scene) { s.Slices[0].Service = "other" },
		"made un-ready": func(s *scene) { s.Slices[0].Spoilt = true },
	} {
		t.Run(name, func(t *testing.T) {
			s := asleep(t)
			before := s.Slices[0]
			edit(s)
			s.wantWrites("store [10.0.0.1 10.0.0.2]")
			if s.wantState(true, ""); !before.Same(&s.Slices[0]) {
				t.Errorf("it was %+v, and is %+v", before, s.Slices[0])
			}
		})
	}
}

func TestItDoesNotFightAnotherWriter(t *testing.T) {
	s := asleep(t)
	for range freeRepairs + 1 {
		s.Slices = nil
		s.wantWrites("store [10.0.0.1 10.0.0.2]")
	}
	for _, hold := range []time.Duration{firstHold, 2 * firstHold, 4 * firstHold, 8 * firstHold} {
		s.Slices = nil
		s.wantWrites()
		s.wantState(false, "Something keeps changing or deleting")
		s.wait(hold)
		s.wantWrites("store [10.0.0.1 10.0.0.2]")
		s.wantState(false, "Something keeps changing or deleting")
	}
	s.wait(calmAfter)
	s.wantWrites()
	s.wantState(true, "")
}

func TestARefusalStandsUntilADryRunPasses(t *testing.T) {
	for problem, outcome := range map[string]Outcome{"refuses EndpointSlice web-evenkeel-": {Error: "denied", Refused: true}, "policy or webhook changes": {Altered: true}} {
		t.Run(problem, func(t *testing.T) {
			s := newScene(t)
			s.answer = func(write Write) Outcome {
				if write.Slice.open() {
					return outcome
				}
				return Outcome{}
			}
			s.Mode = autoscale.DetourOn
			s.wantWrites("store []", "store [10.0.0.1 10.0.0.2]")
			s.wantState(false, problem)
			told := s.last.Problem

			s.Mode = autoscale.DetourOff
			s.settle()
			s.wait(firstHold)
			s.wantWrites("try [10.0.0.1 10.0.0.2]")
			s.wantState(false, told)

			outcome = Outcome{}
			s.wait(2 * firstHold)
			s.wantWrites("try [10.0.0.1 10.0.0.2]")
			s.wantState(false, "")
			s.wait(0)
		})
	}
}

func TestAFailureIsAProblemOnlyOnceItLasts(t *testing.T) {
	s := newScene(t)
	s.answer = func(Write) Outcome { return Outcome{Error: "timeout"} }
	for n := range quietFailures {
		s.wantWrites("store []")
		s.wantState(false, "")
		s.wait(firstRetry << n)
	}
	s.wantWrites("store []")
	s.wantState(false, "cannot write EndpointSlice")

	s.answer = func(Write) Outcome { return Outcome{} }
	s.wait(firstRetry << quietFailures)
	s.wantWrites("store []")
	s.wantState(false, "")
}

func TestSliceNames(t *testing.T) {
	web, seen := Workload{Group: "apps", Kind: "Deployment", Name: "web"}, map[string]bool{}
	long := Workload{Group: "apps", Kind: "Deployment", Name: strings.Repeat("w", 253)}
	for _, name := range []string{
		SliceName(web, "web", ipv4), SliceName(web, "web", ipv6), SliceName(web, "admin", ipv4),
		SliceName(Workload{Group: "apps", Kind: "StatefulSet", Name: "web"}, "web", ipv4), SliceName(long, strings.Repeat("s", 63), ipv4),
	} {
		if faults := validation.IsDNS1123Subdomain(name); seen[name] || len(faults) > 0 {
			t.Errorf("%s is taken (%t) or not valid: %q", name, seen[name], faults)
		}
		seen[name] = true
	}
	if got, want := SliceName(web, "web", ipv4), "web-evenkeel-58700f12af"; got != want {
		t.Errorf("the name is %s, but stored detours are named %s", got, want)
	}
}

func TestWhatSelectorsShow(t *testing.T) {
	for _, c := range []struct {
		workload string
		service  map[string]string
		want     Selection
	}{
		{"app=web", map[string]string{"app": "web"}, Selected},
		{"app=web,tier=front", map[string]string{"app": "web"}, Selected},
		{"app in (web)", map[string]string{"app": "web"}, Selected},
		{"app=web,rollouts-pod-template-hash=a", map[string]string{"app": "web", "rollouts-pod-template-hash": "b"}, Selected},
		{"app=web", map[string]string{"app": "web", "pod-template-hash": "b"}, Selected},
		{"", map[string]string{"app": "web"}, Selected},
		{"app=web", map[string]string{"app": "db"}, NotSelected},
		{"app notin (db)", map[string]string{"app": "db"}, NotSelected},
		{"app=web", map[string]string{"app": "web", "tier": "front"}, Unchecked},
		{"app in (web,db)", map[string]string{"app": "web"}, Unchecked},
	} {
		if got := NewSelectors(c.workload, c.service).Compare(); got != c.want {
			t.Errorf("%q and %v give %d, want %d", c.workload, c.service, got, c.want)
		}
	}
}
