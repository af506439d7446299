package rollout

import (
	"testing"

	"evenkeel.dev/evenkeel/internal/kube"
)

func TestAChangeGetsAnotherPassUnlessARoundHasDealtWithIt(t *testing.T) {
	web, shop := kube.Key{Name: "web"}, kube.Key{Name: "shop"}
	change := func(u *underWay) { u.tell(web) }
	round := func(u *underWay) { u.observing(web) }
	for name, c := range map[string]struct {
		story            []func(*underWay)
		succeeded, again bool
	}{
		"no change":                {[]func(*underWay){round}, true, false},
		"no change, and a failure": {[]func(*underWay){round}, false, false},
		"before the last round":    {[]func(*underWay){round, change, round}, true, false},
		"the same, and a failure":  {[]func(*underWay){round, change, round}, false, true},
		"after the last round":     {[]func(*underWay){change, round, change}, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUnderWay()
			u.begin(web)
			for _, happen := range c.story {
				happen(u)
			}
			if u.tell(shop) {
				t.Error("a change was left to another Rollout's pass")
			}
			if got := u.end(web, c.succeeded); got != c.again {
				t.Errorf("got again=%t, want %t", got, c.again)
			}
			if u.tell(web) {
				t.Error("a change was left to a pass that has ended")
			}
		})
	}
}
