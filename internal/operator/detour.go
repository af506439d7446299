package operator

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"evenkeel.dev/evenkeel/internal/kube"
	"evenkeel.dev/evenkeel/internal/waker/detour"
)

// WakerOptions say where the wakers are.
type WakerOptions struct {
	// Service is in the controller's namespace. It is empty if no waker is installed.
	Service string
	Address string
}

func (o *WakerOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Service, "waker-service", "",
		"Service of the wakers, in the controller's namespace, which evenkeel.dev/wakeOnRequest needs (default: none is installed)")
	flags.StringVar(&o.Address, "waker-address", "",
		"HOST:PORT at which a controller outside the cluster reaches the status port of the only waker (default: each pod's own address)")
}

func (o *WakerOptions) validate() error {
	if o.Address != "" {
		if _, _, err := net.SplitHostPort(o.Address); err != nil {
			return fmt.Errorf("--waker-address %q: write HOST:PORT", o.Address)
		}
		if o.Service == "" {
			return errors.New("--waker-address needs --waker-service")
		}
	}
	return checkName("--waker-service", o.Service, orEmpty(validation.IsDNS1035Label))
}

// setUpDetours adds the keeper of the ways from sleeping workloads' Services to the wakers.
func (o *operator) setUpDetours() *detour.Keeper {
	keeper := detour.New(detour.Config{
		Cluster: o.cluster, Install: kube.Key{Namespace: o.Namespace, Name: o.Name},
		Wakers: kube.Key{Namespace: o.Namespace, Name: o.Waker.Service}, Address: o.Waker.Address,
	})
	o.leading("detour", keeper.Run)
	return keeper
}

// withdrawDetours deletes those that this install made while it ran autoscaling.
func (o *operator) withdrawDetours(ctx context.Context) error {
	return withdrawAll(ctx, func(ctx context.Context) error {
		return detour.Withdraw(ctx, o.cluster, kube.Key{Namespace: o.Namespace, Name: o.Name})
	})
}
