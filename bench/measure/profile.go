package measure

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
)

var profiles = flag.String("profiles", "", "save Evenkeel's pprof profiles in this folder, which disturbs the figures")

// Profile saves one of the process's profiles, such as "heap" or "profile?seconds=10", if -profiles is set.
func (r *Running) Profile(name, kind string) error {
	if *profiles == "" || r.ProfilingAddr == "" {
		return nil
	}
	if err := os.MkdirAll(*profiles, 0o750); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(*profiles, name+".pprof"))
	if err != nil {
		return err
	}
	return errors.Join(download("http://"+r.ProfilingAddr+"/debug/pprof/"+kind, file), file.Close())
}

// ProfileCPU starts a CPU profile of a period, if -profiles is set. wait returns once that is saved.
func (r *Running) ProfileCPU(name string, period time.Duration) (wait func() error) {
	var profiling errgroup.Group
	profiling.Go(func() error { return r.Profile(name, fmt.Sprintf("profile?seconds=%.0f", period.Seconds())) })
	return profiling.Wait
}
