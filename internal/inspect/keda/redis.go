package keda

import (
	"strconv"
	"strings"

	"evenkeel.dev/evenkeel/internal/source/redis"
)

func (g *trigger) redisList() {
	g.add(metric{
		subject: "queue", fields: map[string]parameter{"queue": g.required("listName")}, source: g.redisSource(),
		target: g.number("listLength", "5"), wakeAbove: g.number("activationListLength", "0"),
	})
}

// redisStream follows KEDA's choice among three measures: a group's lag, its pending entries, or the stream's length.
func (g *trigger) redisStream() {
	group, target := g.get("consumerGroup"), "streamLength"
	switch lag := g.get("lagCount"); {
	case g.text(group) != "" && lag.given():
		target = "lagCount"
		g.note(lag.field, "becomes a target for the group's lag and its pending entries together")
	case group.given():
		target = "pendingEntriesCount"
		g.lose(g.get(target).field, "is a target for pending entries alone, but the group's lag would count too. Choose a target for both together")
	}
	for _, name := range []string{"lagCount", "pendingEntriesCount", "streamLength"} {
		if name != target {
			g.leaveOut(name, "the trigger goes by "+target)
		}
	}
	g.add(metric{
		subject: "queue", fields: map[string]parameter{"queue": g.required("stream"), "consumer": group}, source: g.redisSource(),
		target: g.number(target, "5"), wakeAbove: g.number("activationLagCount", "0"),
	})
}

func (g *trigger) redisSource() *draft {
	var c redis.Config
	d := g.draft("redis", &c)
	several := func(setting string) []string {
		return d.addresses(setting, g.address("addresses", "hosts", "ports"))
	}
	switch {
	case strings.HasPrefix(g.Type, "redis-sentinel"):
		c.Sentinel = &redis.Sentinel{Addresses: several("sentinel.addresses"), MasterName: d.needed("sentinel.masterName", g.get("sentinelMaster"))}
		d.redisLogin(&c.Sentinel.Username, &c.Sentinel.PasswordFile, "sentinelUsername", "sentinelPassword")
	case strings.HasPrefix(g.Type, "redis-cluster"):
		c.Cluster = &redis.Cluster{Addresses: several("cluster.addresses")}
	default:
		c.Address = strings.Join(d.addresses("address", g.address("address", "host", "port")), ",") // The driver refuses several.
	}
	d.redisLogin(&c.Username, &c.PasswordFile, "username", "password")
	if index := g.get("databaseIndex"); g.text(index) != "" {
		var err error
		if c.DB, err = strconv.Atoi(strings.TrimSpace(index.value)); err != nil {
			g.drop(index.field, "is not a whole number")
		}
	}
	switched := d.switchedTLS()
	c.TLS = d.tls(g.flag("enableTLS", false) || switched)
	return d
}

// address reads a parameter, or else the two that stand for it.
func (g *trigger) address(whole, hosts, ports string) parameter {
	p := g.get(whole)
	if !p.given() {
		return paired(g.get(hosts), g.get(ports))
	}
	g.leaveOut(hosts, "the trigger goes by "+whole)
	g.leaveOut(ports, "the trigger goes by "+whole)
	return p
}

func (d *draft) redisLogin(username, passwordFile *string, user, password string) {
	if *username = d.optional(user, d.get(user)); *username != "" {
		d.password(passwordFile, label(password), d.get(password))
	} else {
		d.file(passwordFile, label(password), d.get(password))
	}
}
