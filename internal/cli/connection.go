package cli

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // Kubeconfigs may name it.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"evenkeel.dev/evenkeel/api/rollouts/v1alpha1"
	"evenkeel.dev/evenkeel/internal/kube"
)

// klog's logger cannot be set safely once any client runs. Only the controller and the waker replace this one, before they start.
func init() { klog.SetLogger(logr.Discard()) }

const dialTimeout = 10 * time.Second

// connection holds kubectl's connection flags. They come from client-go, because
// cli-runtime's would link Kustomize into the controller's resident memory.
type connection struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
	// namespaces has each value that --namespace was given.
	namespaces []string
}

func newConnection(flags *pflag.FlagSet) *connection {
	c := &connection{rules: clientcmd.NewDefaultClientConfigLoadingRules()}
	flags.StringVar(&c.rules.ExplicitPath, "kubeconfig", "", "path of the kubeconfig file")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.ContextOverrideFlags.Namespace.Description = "namespace to act in; for controller and manifests, Evenkeel's own"
	clientcmd.BindOverrideFlags(&c.overrides, flags, names)
	namespace := flags.Lookup(clientcmd.FlagNamespace)
	namespace.Value = repeatable{namespace.Value, &c.namespaces}
	return c
}

// load returns how to reach the cluster, and the namespace that flags, kubeconfig or pod name.
func (c *connection) load() (config *rest.Config, namespace string, err error) {
	if err := c.checkAddresses(); err != nil {
		return nil, "", err
	}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(c.rules, &c.overrides)
	config, err = loader.ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err):
		return nil, "", errors.New("no cluster is configured; set KUBECONFIG or pass --kubeconfig")
	case err != nil && c.lacksContext(loader):
		return nil, "", fmt.Errorf("read the kubeconfig: %w; see the choices with: kubectl config get-contexts", err)
	case err != nil:
		return nil, "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	config.UserAgent = "evenkeel/" + version()
	namespace, _, err = loader.Namespace()
	return config, namespace, err
}

// followFile acts in the namespace that a file names, as kubectl does: it beats the kubeconfig's, and must agree with --namespace.
func (c *connection) followFile(namespace string) error {
	switch flag := c.overrides.Context.Namespace; {
	case namespace == "":
	case flag != "" && flag != namespace:
		return misusef("the file names the namespace %q, and --namespace names %q; leave one out", namespace, flag)
	default:
		c.overrides.Context.Namespace = namespace
	}
	return nil
}

// lacksContext reports whether --context names one that the kubeconfig does not have.
func (c *connection) lacksContext(loader clientcmd.ClientConfig) bool {
	kubeconfig, err := loader.RawConfig()
	return err == nil && c.overrides.CurrentContext != "" && kubeconfig.Contexts[c.overrides.CurrentContext] == nil
}

// checkAddresses refuses, without repeating them, the addresses that would put a password into a message or a log.
func (c *connection) checkAddresses() error {
	if strings.Contains(c.overrides.ClusterInfo.Server, "@") {
		return misusef("--server has credentials in it; give them with --token, or --username and --password")
	}
	if text := c.overrides.ClusterInfo.ProxyURL; text != "" {
		if proxy, err := url.Parse(text); err != nil || !slices.Contains([]string{"http", "https", "socks5"}, proxy.Scheme) {
			return misusef("--proxy-url is not a URL that begins with http://, https:// or socks5://")
		}
	}
	return nil
}

func checkNamespace(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return misusef("%q is not a namespace's name, which has only lower-case letters, digits and hyphens", name)
	}
	return nil
}

// connect prepares a client's connection, to all namespaces or to the one that it also returns. It sends no request.
func (c *connection) connect(allNamespaces bool) (cluster *kube.Cluster, namespace string, err error) {
	config, namespace, err := c.load()
	if err != nil {
		return nil, "", err
	}
	if err := checkNamespace(namespace); err != nil {
		return nil, "", err
	}
	// A client reports its own errors, in one line each.
	log.SetLogger(logr.Discard())
	config.QPS, config.WarningHandler = -1, rest.NewWarningWriter(os.Stderr, rest.WarningWriterOptions{Deduplicate: true})
	config.Dial = (&net.Dialer{Timeout: dialTimeout}).DialContext

	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, "", err
	}
	watched := namespace
	if allNamespaces {
		watched = ""
	}
	cluster, err = kube.Connect(config, scheme, watched)
	return cluster, namespace, err
}
