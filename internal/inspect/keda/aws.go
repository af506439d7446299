package keda

import (
	"regexp"
	"strings"

	"evenkeel.dev/evenkeel/internal/source/awsauth"
	"evenkeel.dev/evenkeel/internal/source/sqs"
)

func (d *draft) aws() *awsauth.Config {
	c := &awsauth.Config{}
	d.fillAWS(c)
	return c
}

func (d *draft) fillAWS(c *awsauth.Config) {
	c.Region, c.RoleARN = d.needed("region", d.get("awsRegion")), d.optional("roleARN", d.get("awsRoleArn"))
	if identity := d.authentication.identity; identity == "aws" || identity == "aws-eks" {
		d.used[podIdentity] = true
		if d.authentication.roleARN != "" {
			c.RoleARN = d.authentication.roleARN
		}
	}
	d.identifyingFile(&c.AccessKeyIDFile, "access-key-id", d.get("awsAccessKeyID", "awsAccessKeyId"))
	d.file(&c.SecretAccessKeyFile, "secret-access-key", d.get("awsSecretAccessKey"))
	d.file(&c.SessionTokenFile, "session-token", d.get("awsSessionToken"))
	d.leaveOut("identityOwner", "a source with no keys uses Evenkeel's own identity")
	if c.AccessKeyIDFile == "" {
		d.check("It uses Evenkeel's own AWS identity, so give that the rights that KEDA uses")
	}
}

// queueURL matches https://HOST/ACCOUNT/NAME, or the name alone.
var queueURL = regexp.MustCompile(`^(?:https?://[^/@]+/(\d{12})/)?([\w-]+(?:\.fifo)?)/?$`)

func (g *trigger) sqs() {
	var c sqs.Config
	d, queue := g.draft("sqs", &c), g.required("queueURL")
	if match := queueURL.FindStringSubmatch(strings.TrimSpace(queue.value)); match != nil {
		c.Account, queue.value = match[1], match[2]
	} else if queue.value != "" {
		g.drop(queue.field, "is neither the URL of a queue nor its name")
	}
	d.fillAWS(&c.Config)
	if endpoint := g.get("awsEndpoint"); endpoint.given() {
		if l := d.parseLink(endpoint, "http", "https"); l.url != nil {
			c.Endpoint = l.url.String()
		} else {
			c.Endpoint = d.blank("endpoint", endpoint)
		}
	}
	g.onlyIf("scaleOnInFlight", true, "messages in flight always count")
	g.onlyIf("scaleOnDelayed", false, "delayed messages count only once they are due")
	g.add(metric{
		subject: "queue", fields: map[string]parameter{"queue": queue}, source: d,
		target: g.number("queueLength", "5"), wakeAbove: g.number("activationQueueLength", "0"),
	})
}
