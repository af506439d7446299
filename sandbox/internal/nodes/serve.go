package nodes

import (
	"cmp"
	"crypto/ed25519"
	cryptorand "crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// checkIsolated refuses to serve pods anywhere that another host could reach them.
func checkIsolated(pods netip.Prefix) error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("--serve-pods needs a network namespace with only lo, but %s is up", i.Name)
		}
	}
	l, err := net.Listen("tcp", netip.AddrPortFrom(pods.Masked().Addr().Next(), 0).String())
	if err != nil {
		return fmt.Errorf("--serve-pods needs `ip route add local %s dev lo`: %w", pods, err)
	}
	return l.Close()
}

// tlsPortName is the name of the port on which a pod answers HTTPS.
const tlsPortName = "https"

// podTLS has one self-signed certificate for all pods.
var podTLS = sync.OnceValues(func() (*tls.Config, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "sandbox pod"}, NotBefore: time.Now(), NotAfter: time.Now().AddDate(1, 0, 0)}
	certificate, err := x509.CreateCertificate(cryptorand.Reader, template, template, public, private)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}}, err
})

// podServer answers HTTP on each TCP port that one pod declares.
type podServer struct {
	server    *http.Server
	listeners []net.Listener
}

func (s *podServer) start(pod *corev1.Pod, ip string, errorRate float64) error {
	if s.server != nil {
		return nil
	}
	server := &http.Server{Handler: podHandler(pod, errorRate), ReadHeaderTimeout: time.Minute}
	s.server = server
	for _, c := range pod.Spec.Containers {
		for _, port := range c.Ports {
			if port.Protocol != corev1.ProtocolTCP {
				continue
			}
			l, err := listen(ip, port)
			if err != nil {
				s.stop()
				return err
			}
			s.listeners = append(s.listeners, l)
			go func() { _ = server.Serve(l) }()
		}
	}
	return nil
}

func listen(ip string, port corev1.ContainerPort) (net.Listener, error) {
	address := net.JoinHostPort(ip, strconv.Itoa(int(port.ContainerPort)))
	if port.Name != tlsPortName {
		return net.Listen("tcp", address)
	}
	config, err := podTLS()
	if err != nil {
		return nil, err
	}
	return tls.Listen("tcp", address, config)
}

// stop cuts open connections too, as the end of a process does.
func (s *podServer) stop() {
	if s.server == nil {
		return
	}
	_ = s.server.Close()
	for _, l := range s.listeners {
		_ = l.Close() // Serve may not have taken it over yet.
	}
	*s = podServer{}
}

func podHandler(pod *corev1.Pod, errorRate float64) http.HandlerFunc {
	answer := struct {
		Pod      string `json:"pod"`
		Revision string `json:"revision"`
		Image    string `json:"image"`
	}{pod.Name, cmp.Or(pod.Labels["rollouts-pod-template-hash"], pod.Labels["pod-template-hash"]), pod.Spec.Containers[0].Image}
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if rand.Float64() < errorRate {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_ = json.NewEncoder(w).Encode(answer)
	}
}
