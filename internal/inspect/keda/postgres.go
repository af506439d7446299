package keda

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"evenkeel.dev/evenkeel/internal/source/postgres"
)

func (g *trigger) postgres() {
	g.add(metric{
		subject: "sql", fields: map[string]parameter{"query": g.required("query")}, source: g.postgresSource(),
		target: g.number("targetQueryValue", ""), wakeAbove: g.number("activationTargetQueryValue", "0"),
	})
}

// postgresParameters are KEDA's names for the keywords of a connection string.
var postgresParameters = map[string]string{
	"host": "host", "port": "port", "user": "userName", "password": "password", "dbname": "dbName", "sslmode": "sslmode",
}

func (g *trigger) postgresSource() *draft {
	var c postgres.Config
	d := g.draft("postgres", &c)
	parts := d.connection()
	port := parts["port"]
	if !port.hidden {
		port = parameter{value: cmp.Or(port.value, "5432")}
	}
	c.Address = strings.Join(d.addresses("address", paired(parts["host"], port)), ",") // The driver refuses several.
	c.Username, c.Database = d.needed("username", parts["user"]), d.needed("database", parts["dbname"])
	d.file(&c.PasswordFile, "password", parts["password"])
	mode := strings.TrimSpace(parts["sslmode"].value)
	if c.TLS = d.tls(mode != "disable"); mode == "require" || mode == "verify-ca" {
		d.check("Evenkeel checks the server's certificate and its name. Add tls.caFile if the authority is not a public one")
	} else if mode != "disable" && mode != "verify-full" {
		d.check("TLS is taken to be on, with the certificate checked. Remove tls if the server has none, or add tls.caFile if it needs that")
	}
	return d
}

// connection returns the parts of the connection string, or else the separate parameters, by PostgreSQL's keywords.
func (d *draft) connection() map[string]parameter {
	parts, whole := map[string]parameter{}, d.get("connection")
	if !whole.given() {
		for keyword, name := range postgresParameters {
			parts[keyword] = d.get(name)
		}
		return parts
	}
	values := d.connectionValues(whole)
	for _, keyword := range slices.Sorted(maps.Keys(postgresParameters)) {
		d.leaveOut(postgresParameters[keyword], "the trigger goes by its connection string")
		switch value, found := values[keyword]; {
		case values == nil && keyword != "port":
			parts[keyword] = within(whole, keyword)
		case found:
			parts[keyword] = parameter{field: whole.field, origin: within(whole, keyword).origin, value: value}
		}
		delete(values, keyword)
	}
	if len(values) > 0 {
		d.lose(whole.field, "has options other than host, port, user, password, dbname and sslmode, which a source cannot have")
	}
	return parts
}

// keywordValue matches one setting at the start of a connection string, unless it has a backslash.
var keywordValue = regexp.MustCompile(`^(\w+)\s*=\s*(?:'([^'\\]*)'|([^\s'\\]+))(?:\s+|$)`)

// connectionValues returns nil for a connection string that it cannot read.
func (d *draft) connectionValues(p parameter) map[string]string {
	values := map[string]string{}
	if l := d.parseLink(p, "postgres", "postgresql"); l.url != nil {
		values["host"], values["port"], values["dbname"] = l.url.Hostname(), l.url.Port(), strings.TrimPrefix(l.url.Path, "/")
		if l.user.given() {
			values["user"] = l.user.value
		}
		if l.password.given() {
			values["password"] = ""
		}
		for keyword := range l.query {
			values[keyword] = l.query.Get(keyword)
		}
		return values
	}
	for rest := strings.TrimSpace(p.value); rest != ""; {
		match := keywordValue.FindStringSubmatch(rest)
		if match == nil {
			return nil
		}
		values[match[1]], rest = match[2]+match[3], rest[len(match[0]):]
	}
	if len(values) == 0 {
		return nil
	}
	return values
}
