package changes

import (
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/internal/rollout/model"
	"evenkeel.dev/evenkeel/test/harness"
)

func example(t *testing.T, page, prefix string) string {
	t.Helper()
	blocks, err := harness.Examples(page, prefix)
	must(t, err)
	return blocks[0]
}

// follow runs the commands of an example in turn, and after each the check for its line, if there is one.
func (a *app) follow(script string, after map[int]func() error) {
	a.t.Helper()
	for i, line := range strings.Split(strings.TrimSpace(script), "\n") {
		command, _, _ := strings.Cut(line, " # ")
		words := strings.Fields(strings.ReplaceAll(command, "'", ""))
		if a.run(words[0], words[1:]...); after[i+1] != nil {
			a.await(after[i+1])
		}
	}
}

func TestConfigurationExample(t *testing.T) {
	t.Parallel()
	a := newApp(t, "Deployment", cluster.Namespace(t), "web")
	a.apply(example(t, "configuration.md", "apiVersion"))
	old := map[string]int{"nginx:1.29 hello": 4}
	a.await(a.settled(old))
	a.follow(example(t, "configuration.md", "kubectl patch"), map[int]func() error{
		2: a.runs(map[string]int{"nginx:1.29 hello": 3, "nginx:1.29 howdy": 1}), 3: a.runs(old), 5: a.settled(old),
	})
}

func TestFreezeExample(t *testing.T) {
	t.Parallel()
	cluster.Apply(t, "", example(t, "freezes.md", "apiVersion"))
	a := declare(t, "Deployment", "shop", "web", shape{})
	defer cluster.Workload(t, "v1", "Namespace", "", "shop").Delete()
	a.await(a.settled(map[string]int{"app:1": 4}))
	a.setImage("app:2")
	a.await(a.has(model.ConditionFrozen, "Freeze", "Stocktaking"))
	a.follow(example(t, "freezes.md", "evenkeel promote"), map[int]func() error{1: a.runs(map[string]int{"app:1": 3, "app:2": 1})})
}

func TestGroupExample(t *testing.T) {
	t.Parallel()
	namespace := cluster.Namespace(t)
	api, worker := newApp(t, "Deployment", namespace, "api"), newApp(t, "Deployment", namespace, "worker")
	api.apply(example(t, "groups.md", "apiVersion"))
	both := func(pods map[string]int) func() error { return api.all(api.settled(pods), worker.settled(pods)) }
	api.await(both(map[string]int{"nginx:1.28": 2}))
	api.follow(example(t, "groups.md", "kubectl set"), map[int]func() error{
		2: worker.all(worker.at(model.StageVerified, "waits for api"), worker.runs(map[string]int{"nginx:1.28": 1, "nginx:1.29": 1})),
		4: both(map[string]int{"nginx:1.29": 2}),
	})
}
