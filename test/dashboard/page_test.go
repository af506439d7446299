package dashboard

import (
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"evenkeel.dev/evenkeel/test/harness"
)

func TestOverviewByKeyboardWithMarkup(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror=alert(1)><b>ten</b>`
	namespace, other := cluster.Namespace(t), cluster.Namespace(t)
	deploy(t, namespace, "api", "", "")
	deploy(t, other, "cart", "", "")
	broken := cluster.Workload(t, "apps/v1", "Deployment", namespace, "worker")
	cluster.Apply(t, namespace, broken.Manifest(harness.Keys{"evenkeel.dev/maxReplicas": markup, "cpu.evenkeel.dev/targetAverageUtilization": "70"}, nil))
	address, _ := serve(t, "--read-only")
	b := visit(t, address+"#/?namespace="+other)
	b.lists("cart")

	// A night leaves out a workload that has no keys. The page says so, but not once it is filtered to another namespace.
	cluster.Workload(t, "v1", "Namespace", other, other).
		Annotate(harness.Keys{"schedule.night.evenkeel.dev/when": "20:00-07:00 UTC", "schedule.night.evenkeel.dev/maxReplicas": "0"})
	b.sees(".left-out", "rollout/cart", "kubectl annotate namespace "+other+" evenkeel.dev/include=all")

	// The Rollout's name comes first, but the Deployment has a problem.
	b.holds(`document.querySelector("#namespace [value=%s]")`, namespace)
	b.do(chromedp.SetValue(chromedp.CSS("#namespace"), namespace))
	b.lists("worker", "api")
	b.counts(".left-out", 0)
	b.sees("#workloads", markup)
	b.counts("main img, .headline *", 0)
	b.activate("#show-problems")
	b.lists("worker")
	b.activate("#show-all")

	b.do(chromedp.EmulateViewport(360, 740))
	b.fitsItsWindow()

	b.press("/", "zzz")
	b.sees("main", "No workload matches")
	b.press(strings.Repeat(kb.Backspace, 3), " WORKER ")
	b.lists("worker")
	b.press(kb.ArrowDown, kb.Enter)
	b.sees("#headline", markup)
	b.sees("#explanation", markup)
	b.sees("#events", markup)
	b.counts("main img, #headline *, #events p *", 0)
	b.fitsItsWindow()

	b.activate("#back")
	b.lists("worker")
	broken.Delete()
	b.lists()

	const background = "getComputedStyle(document.body).backgroundColor"
	before := evaluate[string](b, background)
	b.activate("#theme")
	b.do(chromedp.Navigate(address + "?again#/workloads/" + namespace + "/Rollout/api"))
	b.sees("#session", "Read-only")
	b.sees("#state", "Healthy")
	b.counts(".actions button", 0)
	b.holds("%s !== %q", background, before)
	b.holds(`performance.getEntriesByType("resource").every((entry) => entry.name.startsWith(%q))`, address)
}

func TestThePageRecoversFromLostConnections(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	gone, web := deploy(t, namespace, "gone", "", ""), deploy(t, namespace, "web", "", "")
	link := newRelay(t, strings.TrimPrefix(cluster.Config.Host, "https://"))
	flags := []string{"-n", namespace, "--server", "https://" + link.address}
	address, stop := serve(t, flags...)
	b := visit(t, address)
	b.lists("gone", "web")
	b.sees("#connection", "Live")

	stop()
	b.sees("#notices", "connection to the dashboard is lost")
	gone.Delete()
	parsed, _ := url.Parse(address)
	serve(t, append(flags, "--port", parsed.Port())...)
	b.lists("web")
	b.counts("#notices *", 0)

	b.activate("#workloads a")
	b.sees("#chart", "4 ready pods")
	link.cut(true)
	b.sees("#connection", "Out of date")
	b.sees("#chart", "Not known")
	web.Scale(2)
	link.cut(false)
	b.sees("#chart", "2 ready pods")
	b.sees("#connection", "Live")

	web.Delete()
	b.sees("main", "There is no Rollout web")
}
