package measure

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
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
