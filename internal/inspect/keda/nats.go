package keda

import (
	"cmp"
	"net"

	"evenkeel.dev/evenkeel/internal/source/nats"
)

func (g *trigger) jetStream() {
	g.add(metric{
		subject: "queue", fields: map[string]parameter{"queue": g.required("stream"), "consumer": g.required("consumer")}, source: g.natsSource(),
		target: g.number("lagThreshold", "10"), wakeAbove: g.number("activationLagThreshold", "0"),
	})
}

// natsSource has little to go by: KEDA reads the monitoring port, which takes no login, and Evenkeel connects as a client.
func (g *trigger) natsSource() *draft {
	var c nats.Config
	d := g.draft("nats", &c)
	c.Address = d.addresses("address, with the port for clients,", g.get("natsServerMonitoringEndpoint"))[0]
	if host, _, err := net.SplitHostPort(c.Address); err == nil {
		c.Address = net.JoinHostPort(host, "4222")
	}
	d.check("Evenkeel connects as a client, and not to the monitoring port. Check the port, and add the login and tls that clients need")
	g.leaveOut("useHttps", "it concerns the monitoring port")
	// Only the login chooses an account.
	if account := g.get("accountID", "account"); account.given() && account.value != "$G" {
		c.Username = Blank
		d.blanks = append(d.blanks, "Fill in a user of the account in "+account.origin+", or another kind of login")
		d.identity = append(d.identity, cmp.Or(account.value, account.origin))
		d.password(&c.PasswordFile, "password", parameter{})
	}
	return d
}
