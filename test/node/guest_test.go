package node_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"evenkeel.dev/evenkeel/test/harness"
)

// These addresses exist only in the tests' network namespace.
const (
	tap          = "evenkeel-guest"
	hostIP       = "10.10.0.1"
	guestIP      = "10.10.0.2"
	podRange     = "10.200.0.0/24"
	serviceRange = "10.96.0.0/16"
	registry     = hostIP + ":5000"
)

// images is the folder of the archives that the guest imports.
var images = filepath.Join(harness.Root(), "bin", "cache", "images")

// buildImages makes Evenkeel's archive as a user does, and three for the tests' own pods.
func buildImages() error {
	_, err := shell(context.Background(), `
make image example-image ARCH=amd64
rm -rf "$IMAGES" && mkdir -p "$IMAGES"
cp dist/evenkeel-image-amd64.tar "$IMAGES"
pack() { go -C tools run ./image -binary "$1" -name "$2:1" -out "$IMAGES/$2.tar" "${@:3}"; }
pack "$PWD/dist/linux-amd64/evenkeel-example" app
pack "$GUEST/busybox" busybox
pack "$GUEST/busybox" pause sleep 1000d
go -C tools mod download`, "IMAGES="+images, "GUEST="+guestFolder)
	return err
}

// makeNetwork routes pods and Services to the guest. So the API server and the tests reach a Service through kube-proxy.
func makeNetwork() error {
	_, err := shell(context.Background(), fmt.Sprintf(`
ip tuntap add %[1]s mode tap
ip address add %[2]s/24 dev %[1]s
ip link set %[1]s up
ip route add %[4]s via %[3]s
ip route add %[5]s via %[3]s`, tap, hostIP, guestIP, podRange, serviceRange))
	return err
}

// bootGuest starts QEMU with the guest's own disk, which it never changes, and a second one with this run's files.
func bootGuest(ctx context.Context) (*harness.Peer, error) {
	files, disk := filepath.Join(cluster.Dir, "guest"), filepath.Join(cluster.Dir, "guest.disk")
	addresses := fmt.Sprintf("HOST=%s GUEST=%s PODS=%s SERVICES=%s REGISTRY=%s", hostIP, guestIP, podRange, serviceRange, registry)
	if _, err := shell(ctx, `
mkdir -p "$FILES/bin"
cp -r test/node/guest/init "$IMAGES" "$FILES"
cp "$EVENKEEL_KUBERNETES"/{kubelet,kube-proxy} "$FILES/bin"
cp "$KUBECONFIG" "$FILES/kubeconfig"
echo "$ADDRESSES" >"$FILES/addresses"
mkfs.ext4 -q -d "$FILES" "$DISK" 1G`, "FILES="+files, "IMAGES="+images, "DISK="+disk, "ADDRESSES="+addresses); err != nil {
		return nil, err
	}
	return cluster.StartPeer("guest", nil, "qemu-system-x86_64",
		"-accel", "tcg,thread=multi", "-cpu", "max", "-smp", "2", "-m", "4G",
		"-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot",
		"-kernel", filepath.Join(guestFolder, "kernel"), "-initrd", filepath.Join(guestFolder, "initrd"),
		"-append", "root=/dev/vda rw console=ttyS0 quiet panic=-1 net.ifnames=0 mitigations=off",
		"-drive", "if=virtio,format=raw,snapshot=on,file="+filepath.Join(guestFolder, "disk"),
		"-drive", "if=virtio,format=raw,readonly=on,file="+disk,
		"-netdev", "tap,id=tap,script=no,downscript=no,ifname="+tap, "-device", "virtio-net-pci,netdev=tap,romfile=",
		"-device", "virtio-rng-pci")
}

func nodeIsReady(ctx context.Context) error {
	node, err := cluster.Clientset.CoreV1().Nodes().Get(ctx, "guest", metav1.GetOptions{})
	if err != nil {
		return err
	}
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue {
			return nil
		}
	}
	return errors.New("the node is not ready")
}

// logTail is the end of what a program beside the cluster has printed.
func logTail(peer *harness.Peer) string {
	text, err := os.ReadFile(peer.Log)
	if err != nil {
		return err.Error()
	}
	return string(text[max(0, len(text)-4000):])
}
