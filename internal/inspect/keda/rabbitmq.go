package keda

import (
	"net"
	"net/url"
	"strings"

	"evenkeel.dev/evenkeel/internal/source/rabbitmq"
)

func (g *trigger) rabbitMQ() {
	target := "value"
	if mode := g.get("mode"); g.text(mode) != "" && mode.value != "QueueLength" {
		g.drop(mode.field, "has no equivalent but for QueueLength. Rates need a Prometheus query")
	} else if !mode.given() && !g.get("value").given() {
		target = "queueLength" // The older spelling.
	}
	if g.flag("useRegex", false) {
		g.drop(g.get("useRegex").field, "has no equivalent: a metric reads one queue")
	}
	g.leaveOut("pageSize", "it is only for useRegex")
	g.leaveOut("operation", "it is only for useRegex")
	g.leaveOut("timeout", "a metric cannot set its own")
	g.onlyIf("excludeUnacknowledged", false, "unacknowledged messages always count")
	g.add(metric{
		subject: "queue", fields: map[string]parameter{"queue": g.required("queueName")}, source: g.rabbitMQSource(),
		target: g.number(target, map[string]string{"queueLength": "20"}[target]), wakeAbove: g.number("activationValue", "0"),
	})
}

func (g *trigger) rabbitMQSource() *draft {
	var c rabbitmq.Config
	d, host, vhost := g.draft("rabbitmq", &c), g.get("host"), g.get("vhostName")
	l := d.parseLink(host, "amqp", "amqps", "http", "https")
	overHTTP, secure := g.get("protocol").value == "http", d.switchedTLS()
	if l.url == nil {
		c.URL = d.blank("url, as that of the management plugin with no user or virtual host,", host)
		c.VHost = d.needed("vhost", either(vhost, within(host, "virtual host")))
		l.user, l.password = within(host, "user"), within(host, "password")
	} else {
		overHTTP = strings.HasPrefix(l.url.Scheme, "http")
		secure = strings.HasSuffix(l.url.Scheme, "s")
		if c.URL, c.VHost = d.management(l.url); vhost.given() {
			c.VHost = d.needed("vhost", vhost)
		}
	}
	if c.VHost == "/" {
		c.VHost = ""
	}
	if len(l.query) > 0 {
		g.note(host.field, "has options after its path, which are left out")
	}
	if !overHTTP {
		g.note(g.get("protocol").field, "becomes http, so unacknowledged messages count too, which over AMQP they do not")
	}
	c.Username = d.needed("username", either(g.get("username"), l.user))
	d.password(&c.PasswordFile, "password", either(g.get("password"), l.password))
	c.TLS = d.tls(secure)
	return d
}

// management returns the URL of the management plugin, and the virtual host, which ends the path.
func (d *draft) management(u *url.URL) (address, vhost string) {
	path := u.EscapedPath()
	if strings.HasSuffix(path, "//") { // The virtual host "/", written as it is.
		path = strings.TrimSuffix(path, "/")
	}
	cut := strings.LastIndex(path, "/")
	if strings.HasPrefix(u.Scheme, "http") {
		vhost, _ = url.PathUnescape(path[cut+1:]) // It was escaped just above.
		return u.Scheme + "://" + u.Host + path[:max(cut, 0)], vhost
	}
	address = "http://" + net.JoinHostPort(u.Hostname(), "15672")
	if u.Scheme == "amqps" {
		address = "https://" + net.JoinHostPort(u.Hostname(), "15671")
	}
	d.check("The url has the usual port of the management plugin. Check that, and that the user has the tag management")
	return address, strings.TrimPrefix(u.Path, "/")
}
