package compatibility

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"evenkeel.dev/evenkeel/internal/cli"
)

// eachCommand visits a command and all below it. A name is such as "set image"; that of the root is "evenkeel".
func eachCommand(cmd *cobra.Command, visit func(name string, cmd *cobra.Command)) {
	visit(strings.TrimPrefix(cmd.CommandPath(), "evenkeel "), cmd)
	for _, child := range cmd.Commands() {
		eachCommand(child, visit)
	}
}

func TestCommands(t *testing.T) {
	root := cli.NewRoot("evenkeel")
	root.InitDefaultCompletionCmd()
	var found []string
	eachCommand(root, func(name string, cmd *cobra.Command) {
		found = append(found, name)
		for _, alias := range cmd.Aliases {
			found = append(found, strings.TrimSuffix(name, cmd.Name())+alias)
		}
	})
	checkList(t, "commands", found)
}

// A flag that commands inherit is listed once, under the command that declares it.
func TestFlags(t *testing.T) {
	root := cli.NewRoot("evenkeel")
	root.InitDefaultVersionFlag()
	var long, short []string
	eachCommand(root, func(name string, cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			long = append(long, name+" --"+flag.Name)
			if flag.Shorthand != "" {
				short = append(short, name+" -"+flag.Shorthand+" is --"+flag.Name)
			}
		})
	})
	checkList(t, "flags", long)
	checkList(t, "short-flags", short)
}
