package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"evenkeel.dev/evenkeel/internal/dashboard"
)

func newDashboard(connection *connection) *cobra.Command {
	var (
		server  dashboard.Server
		address string
		port    uint16
		older   pastFlags
		all     bool
		signIn  signInFlags
	)
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Serve the web page and its REST API",
		Long: "Serve the web page and its REST API, with the rights of your kubeconfig.\n" +
			"It shows every namespace that you may read, unless -n names some, as in -n shop,bank.\n" +
			"On any address but loopback it is read-only.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if server.Hosts, err = hostNames(server.Hosts); err != nil {
				return err
			}
			if server.SignIn, err = signIn.start(cmd); err != nil {
				return err
			}
			if server.Prometheus, err = older.reader(); err != nil {
				return err
			}
			listener, err := listen(address, port)
			if err != nil {
				return err
			}
			defer listener.Close()
			backend, only, err := openDashboard(cmd.Context(), &server, connection, all)
			if err != nil {
				return advise(err)
			}
			if server.SignIn != nil {
				announceSignIn(cmd.OutOrStdout(), server.SignIn)
			} else {
				announce(cmd.OutOrStdout(), only, listener)
			}
			return server.Serve(cmd.Context(), listener, backend)
		},
	}
	flags := cmd.Flags()
	older.add(flags)
	flags.StringVar(&address, "address", "127.0.0.1", "IP address to listen on")
	flags.Uint16VarP(&port, "port", "p", 3100, "port to listen on; 0 takes any that is free")
	flags.BoolVarP(&all, "all-namespaces", "A", false, "fail rather than show only some namespaces, if you may not read them all")
	flags.BoolVar(&server.ReadOnly, "read-only", false, "refuse every action, even on loopback")
	flags.StringSliceVar(&server.Hosts, "allow-host", nil, "a host name to answer to, read-only, besides localhost; may be repeated")
	signIn.addTo(flags)
	return cmd
}

func hostNames(typed []string) (names []string, err error) {
	for _, entry := range typed {
		name := strings.ToLower(strings.TrimSpace(entry))
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return nil, misusef("--allow-host %q is not a host name; write it like dashboard.example, with no scheme or port", entry)
		}
		names = append(names, name)
	}
	return names, nil
}

func listen(address string, port uint16) (net.Listener, error) {
	ip, err := netip.ParseAddr(strings.Trim(address, "[] "))
	if strings.EqualFold(strings.TrimSpace(address), "localhost") {
		ip, err = netip.AddrFrom4([4]byte{127, 0, 0, 1}), nil
	}
	if err != nil {
		return nil, misusef("--address %q is not an IP address; write it like 127.0.0.1, and give a port with --port", address)
	}
	listener, err := net.Listen("tcp", netip.AddrPortFrom(ip, port).String())
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --port or --address", err)
	}
	return listener, nil
}

// openDashboard also says which namespaces are shown, unless all are.
func openDashboard(ctx context.Context, server *dashboard.Server, connection *connection, all bool) (dashboard.Backend, string, error) {
	named, err := connection.takeNamespaces()
	if err != nil {
		return nil, "", err
	}
	cluster, namespace, err := connection.connect(true)
	if err != nil {
		return nil, "", err
	}
	server.Namespace = namespace
	server.Version, server.Context = version(), connection.overrides.CurrentContext
	if kubeconfig, err := connection.rules.Load(); err == nil {
		server.Context = cmp.Or(server.Context, kubeconfig.CurrentContext)
	}
	// With these flags the context no longer says which cluster this is.
	server.Context = cmp.Or(connection.overrides.ClusterInfo.Server, connection.overrides.Context.Cluster, server.Context)
	var f followed
	switch {
	case all:
		f, err = followIn(ctx, cluster, nil)
	case len(named) > 0 || server.SignIn != nil:
		f, err = followIn(ctx, cluster, named)
	default:
		f, err = connection.followReadable(ctx, cluster, namespace)
	}
	if err != nil {
		return nil, "", err
	}
	if server.SignIn == nil {
		return dashboard.Own(f.cluster, f.source), f.limits(), nil
	}
	backend, err := dashboard.Team(ctx, f.cluster, f.source)
	return backend, f.limits(), err
}

func announce(out io.Writer, limits string, listener net.Listener) {
	address := listener.Addr().(*net.TCPAddr)
	host := address.IP.String()
	if address.IP.IsUnspecified() {
		host = "localhost"
	}
	fmt.Fprintf(out, "The dashboard is at http://%s/\n", net.JoinHostPort(host, strconv.Itoa(address.Port)))
	if limits != "" {
		fmt.Fprintln(out, "It shows", limits)
	}
	if !dashboard.Loopback(listener) {
		fmt.Fprintln(out, "It is read-only, because it listens beyond loopback. It has no sign-in: whoever can reach it can read it.")
	}
}
