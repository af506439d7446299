package release

import (
	"testing"

	"evenkeel.dev/evenkeel/internal/caches"
	"evenkeel.dev/evenkeel/internal/kube"
)

func TestANewNeighbourIsReadAgainOnlyIfItMayHaveChanged(t *testing.T) {
	web := kube.Key{Namespace: "shop", Name: "web"}
	nothing := func(*watches) {}
	listing := func(w *watches) { w.wakeAll(caches.ServiceResource) }
	newService := func(w *watches) {
		w.wakeSelected(kube.Change[serviceDigest]{Key: web, New: &serviceDigest{label: "app=web"}})
	}
	for name, c := range map[string]struct {
		beforeRead, duringRead, afterwards func(*watches)
		woken                              bool
	}{
		"no change":                     {nothing, nothing, nothing, false},
		"a change before the read":      {newService, nothing, nothing, false},
		"a change during the read":      {nothing, newService, nothing, true},
		"a change afterwards":           {nothing, nothing, newService, true},
		"the first listing during it":   {nothing, listing, nothing, true},
		"the first listing, afterwards": {nothing, nothing, listing, true},
	} {
		woken := false
		w := newWatches(t.Context(), nil, func(kube.Key) { woken = true })
		w.started[caches.ServiceResource] = true
		c.beforeRead(w)
		readAt := w.now()
		c.duringRead(w)
		w.follow(web, []neighbour{selecting(web.Namespace, "app=web")}, readAt)
		if c.afterwards(w); woken != c.woken {
			t.Errorf("%s: woken is %v, want %v", name, woken, c.woken)
		}
	}
}
