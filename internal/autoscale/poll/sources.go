package poll

import (
	"fmt"
	"reflect"
	"time"

	"k8s.io/client-go/util/workqueue"

	"evenkeel.dev/evenkeel/internal/annotation"
	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/source"
)

// feed is the polling of one source. It has a queue and lanes of its own, so a slow one delays no other.
type feed struct {
	name   string
	kind   source.Kind
	config source.Config
	server source.Source
	due    workqueue.TypedDelayingInterface[*probe]
	lanes  lanes
	probes map[source.Question]*probe
	// opened is the moment from which its beats are counted, or its rounds if the source takes batches.
	opened time.Time
	// stop is nil until Run has started the feed.
	stop func()
}

func newFeed(name string, entry source.Entry) *feed {
	return &feed{
		name: name, kind: entry.Kind, config: entry.Config, server: entry.Config.Open(), opened: time.Now(),
		due: workqueue.NewTypedDelayingQueue[*probe](), lanes: newLanes(), probes: map[source.Question]*probe{},
	}
}

// retire ends a feed. One that runs closes its server itself, once its requests have returned.
func (f *feed) retire() {
	if f.stop != nil {
		f.stop()
		return
	}
	f.due.ShutDown()
	f.server.Close()
}

// Sources describes the sources. The caller must not change the result.
func (p *Poller) Sources() annotation.Sources {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sources
}

// OnSources sets, before Run, the handler for when the result of Sources changes.
func (p *Poller) OnSources(handler func()) { p.sourcesChanged = handler }

// SetSources replaces the sources. One whose settings are the same keeps its connections and its readings.
func (p *Poller) SetSources(entries map[string]source.Entry) {
	p.mu.Lock()
	before, replaced := p.sources, p.feeds
	p.sources, p.feeds = annotation.Sources{ByName: map[string]annotation.Source{}}, map[string]*feed{}
	for name, entry := range entries {
		p.sources.ByName[name] = annotation.Source{Kind: entry.Kind, Namespaces: entry.Namespaces}
		if old := replaced[name]; old != nil && reflect.DeepEqual(old.config, entry.Config) {
			p.feeds[name] = old
			delete(replaced, name)
		} else {
			p.feeds[name] = newFeed(name, entry)
			p.start(p.feeds[name])
		}
	}
	for _, f := range replaced {
		f.retire()
	}
	changed, differ := p.reattach(), !reflect.DeepEqual(before, p.sources)
	p.mu.Unlock()

	p.tell(changed)
	if differ {
		p.sourcesChanged()
	}
}

// reattach moves each use to the feed that it may have now, and returns the HPAs that this concerns.
func (p *Poller) reattach() (changed []kube.Key) {
	for _, b := range p.bindings {
		for i, u := range b.uses {
			f, problem := p.feedFor(b.hpa.Namespace, u.query)
			if u.probe != nil && u.probe.feed == f || u.probe == nil && u.reading.Problem == problem {
				continue
			}
			u.detach()
			b.uses[i], changed = p.attach(b, u.query), append(changed, b.hpa)
		}
	}
	return changed
}

// feedFor returns the feed of a query, or why it may have none. The keys were checked when they were
// read, but queries come from an HPA's record, which can be older than the sources, or forged.
func (p *Poller) feedFor(namespace string, query annotation.Query) (f *feed, problem string) {
	switch named, exists := p.sources.ByName[query.Source]; {
	case !exists:
		return nil, fmt.Sprintf("there is no source %q", query.Source)
	case !named.OpenTo(namespace):
		return nil, fmt.Sprintf("source %q is not open to this namespace", query.Source)
	case named.Kind.Family != query.Kind:
		return nil, fmt.Sprintf("source %q is %s, which takes no %s keys", query.Source, named.Kind.Name, query.Kind)
	}
	return p.feeds[query.Source], ""
}
