package harness

import (
	"fmt"
	"os"
)

// Main is the body of a TestMain whose tests share one sandbox. run sets up what else they need, and calls m.Run.
// An error fails the package, even if every test has passed. Otherwise Main returns, so that m.Run's status stands.
func Main(opts Options, run func(*Cluster) error) {
	cluster, err := Start(opts)
	if err == nil {
		err = run(cluster)
		cluster.Stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
