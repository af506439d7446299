package keda

import (
	"fmt"
	"slices"
	"strings"

	"evenkeel.dev/evenkeel/internal/source/prometheus"
)

func (g *trigger) prometheus() {
	fields := map[string]parameter{"query": g.required("query")}
	if g.flag("ignoreNullValues", true) {
		fields["onEmpty"] = parameter{field: g.field, value: "zero"}
	}
	g.leaveOut("timeout", "a metric cannot set its own")
	g.add(metric{
		subject: "prometheus", fields: fields, source: g.prometheusSource(),
		target: g.number("threshold", ""), wakeAbove: g.number("activationThreshold", "0"),
	})
}

func (g *trigger) prometheusSource() *draft {
	var c prometheus.Config
	d, address := g.draft("prometheus", &c), g.get("serverAddress")
	l := d.parseLink(address, "http", "https")
	if l.url == nil {
		c.URL = d.blank("url", address)
		c.TLS = d.tls(g.get("ca", "cert").given() || g.flag("unsafeSsl", false))
	} else {
		c.URL = strings.TrimSuffix(l.url.String(), "/")
		if c.TLS = d.tls(l.url.Scheme == "https"); c.TLS != nil && len(d.files) == 0 {
			c.TLS = nil // The scheme says it all.
		}
	}
	if len(l.query) > 0 {
		g.lose(address.field, "has a query after the path, which a source cannot have")
	}
	d.prometheusHeaders(&c)
	d.prometheusLogin(&c, l)
	return d
}

// prometheusHeaders prints only the value of the tenant's header. Any other may be a key.
func (d *draft) prometheusHeaders(c *prometheus.Config) {
	p := d.get("customHeaders")
	pairs := strings.FieldsFunc(d.text(p), func(r rune) bool { return r == ',' })
	c.Headers = make([]prometheus.Header, 0, len(pairs)+1) // With room for a login's header, so that the files' settings stay where they are.
	for i, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		if name = strings.TrimSpace(name); !found || !plainHost.MatchString(name) {
			d.drop(p.field, "is not a list of NAME=VALUE")
			return
		}
		c.Headers = append(c.Headers, prometheus.Header{Name: name})
		if strings.EqualFold(name, "X-Scope-OrgID") {
			c.Headers[i].Value = strings.TrimSpace(value)
		} else {
			d.identifyingFile(&c.Headers[i].ValueFile, fmt.Sprintf("header-%d", i+1), within(p, "value of "+name))
		}
	}
}

func (d *draft) prometheusLogin(c *prometheus.Config, l link) {
	p := d.get("authModes")
	modes := list(d.text(p))
	if slices.ContainsFunc(modes, func(mode string) bool { return !slices.Contains([]string{"bearer", "basic", "tls", "custom"}, mode) }) {
		d.lose(p.field, "has a mode other than bearer, basic, tls and custom")
	}
	if slices.Contains(modes, "bearer") {
		token := d.get("bearerToken")
		d.identifyingFile(&c.BearerTokenFile, "token", either(token, parameter{origin: "the token for " + p.origin}))
	}
	if slices.Contains(modes, "basic") || l.user.given() {
		user, password := d.get("username"), d.get("password")
		if !password.given() {
			user.value = "" // A user with no password is often an API key.
		}
		user, password = either(user, l.user), either(password, l.password)
		c.BasicAuth = &prometheus.BasicAuth{Username: d.needed("basicAuth.username", user)}
		d.password(&c.BasicAuth.PasswordFile, "password", password)
	}
	if slices.Contains(modes, "custom") {
		c.Headers = append(c.Headers, prometheus.Header{Name: d.needed("the last header's name", d.get("customAuthHeader"))})
		d.identifyingFile(&c.Headers[len(c.Headers)-1].ValueFile, "header", d.get("customAuthValue"))
	}
	if d.get("awsRegion").given() {
		c.SigV4 = d.aws()
	}
}
