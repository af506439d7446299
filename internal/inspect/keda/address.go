package keda

import (
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"evenkeel.dev/evenkeel/internal/source/credential"
)

// An address may have a password anywhere in it. So one that is not of the
// expected form is never printed, in whole or in part: it is left blank.

var plainHost = regexp.MustCompile(`^[\w.-]+$`)

func isHost(text string) bool { return plainHost.MatchString(text) || net.ParseIP(text) != nil }

func list(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
}

// addresses reads a list of host:port. It returns at least one.
func (d *draft) addresses(setting string, p parameter) []string {
	addresses := list(p.value)
	for _, address := range addresses {
		if host, _, _ := net.SplitHostPort(address); credential.CheckAddress(address) != nil || !isHost(host) {
			return []string{d.blank(setting, p)}
		}
	}
	if len(addresses) == 0 {
		return []string{d.blank(setting, p)}
	}
	host, _, _ := net.SplitHostPort(addresses[0]) // It was checked above.
	d.sawHost(host)
	return addresses
}

// paired joins a list of hosts and a list of their ports to one parameter.
func paired(hosts, ports parameter) parameter {
	joined := parameter{field: hosts.field, origin: hosts.origin, hidden: true}
	if ports.given() {
		joined.origin += " and " + ports.origin
	}
	names, numbers := list(hosts.value), list(ports.value)
	if len(names) != len(numbers) {
		return joined
	}
	for i := range names {
		names[i] = net.JoinHostPort(names[i], numbers[i])
	}
	joined.value, joined.hidden = strings.Join(names, ","), len(names) == 0
	return joined
}

// link is a URL taken apart.
type link struct {
	// url has no user, query or fragment. It is nil if the parameter could not be read.
	url            *url.URL
	query          url.Values
	user, password parameter
}

// parseLink accepts only the given schemes.
func (d *draft) parseLink(p parameter, schemes ...string) link {
	text := strings.TrimSpace(p.value)
	u, err := url.Parse(text)
	if err != nil || !isHost(u.Hostname()) || !slices.Contains(schemes, u.Scheme) || u.Fragment != "" {
		return link{}
	}
	// An "@" past the host shows that a "/" or "?" in a password has cut the URL in the wrong place.
	_, rest, _ := strings.Cut(text, "://")
	if end := strings.IndexAny(rest, "/?"); end >= 0 && strings.Contains(rest[end:], "@") {
		return link{}
	}
	d.sawHost(u.Hostname())
	l := link{url: &url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}, query: u.Query()}
	if u.User == nil {
		return l
	}
	// A user with no password is often an API key.
	l.user = parameter{field: p.field, origin: "the user in " + p.origin, hidden: true}
	if password, _ := u.User.Password(); password != "" {
		l.user.value, l.user.hidden = u.User.Username(), false
		l.password = parameter{field: p.field, origin: "the password in " + p.origin, hidden: true}
	}
	return l
}

// within stands for a part of a parameter that could not be read.
func within(p parameter, part string) parameter {
	if p.given() {
		p.origin, p.value, p.hidden = "the "+part+" in "+p.origin, "", true
	}
	return p
}

// either returns the first parameter that is given.
func either(a, b parameter) parameter {
	if a.given() {
		return a
	}
	return b
}
