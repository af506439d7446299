package keda

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"unicode"

	"sigs.k8s.io/yaml"

	"evenkeel.dev/evenkeel/internal/source/credential"
)

// Blank stands in a source's settings for a value that could not be read.
const Blank = "FILL-IN"

// Source is an entry of the chart's value "sources".
type Source struct {
	// Name depends only on the server and on who signs in. So it is the same in each run, whichever ScaledObjects are left.
	Name string
	// Kind is the key under which Config stands.
	Kind       string
	Config     any
	Namespaces []string
	// Blanks say, each in a sentence, what to write for a Blank. The source is unfinished while it has any.
	Blanks []string
	// Files say what to copy into the Secret of the sources.
	Files []File
	// Checks are sentences on what was assumed.
	Checks []string
}

// File is a key of SecretName, and where KEDA has its content.
type File struct{ Key, Origin string }

// config is a driver's settings.
type config interface{ Validate() error }

// draft is a Source while a trigger fills it in.
type draft struct {
	*trigger
	kind   string
	config config
	// host is the first that the settings name.
	host           string
	blanks, checks []string
	files          []draftFile
	// identity has the origins of what the settings do not show, and yet tells one server or account from another.
	identity []string
}

// draftFile is a setting that names a file. Its path is known only once the source has its name.
type draftFile struct {
	path         *string
	name, origin string
}

func (g *trigger) draft(kind string, config config) *draft {
	return &draft{trigger: g, kind: kind, config: config}
}

// blank records that a setting must be filled in by hand.
func (d *draft) blank(setting string, p parameter) string {
	if p.given() {
		d.blanks, d.identity = append(d.blanks, fmt.Sprintf("Take %s from %s", setting, p.origin)), append(d.identity, p.origin)
	} else {
		d.blanks = append(d.blanks, fmt.Sprintf("Fill in %s, which the trigger does not give", setting))
		d.identity = append(d.identity, d.inObject(d.field))
	}
	return Blank
}

// optional returns the value of a parameter that is no secret.
func (d *draft) optional(setting string, p parameter) string {
	if p.hidden {
		return d.blank(setting, p)
	}
	return p.value
}

func (d *draft) needed(setting string, p parameter) string {
	if p.value == "" {
		return d.blank(setting, p)
	}
	return p.value
}

func (d *draft) check(format string, args ...any) {
	d.checks = append(d.checks, fmt.Sprintf(format, args...))
}

// file has a setting name a file, if the parameter is given. Triggers that differ only in where they keep its content share a source.
func (d *draft) file(path *string, name string, p parameter) {
	if p.given() {
		*path = name
		d.files = append(d.files, draftFile{path, name, p.origin})
	}
}

// identifyingFile is for a token or a key, which also decides whose data the server shows.
func (d *draft) identifyingFile(path *string, name string, p parameter) {
	if d.file(path, name, p); p.given() {
		d.identity = append(d.identity, p.origin)
	}
}

// password is for a user who must have one.
func (d *draft) password(path *string, name string, p parameter) {
	p.origin = cmp.Or(p.origin, "that user's password, which the trigger does not give")
	d.file(path, name, p)
}

// switchedTLS reads the parameter "tls", which is enable or disable.
func (d *draft) switchedTLS() bool {
	p := d.get("tls")
	if p.hidden {
		d.check("TLS is taken to be on. Remove tls if %s says disable", p.origin)
	}
	return p.hidden || strings.TrimSpace(p.value) == "enable"
}

// tls returns nil unless it is on.
func (d *draft) tls(on bool) *credential.TLS {
	ca, cert, key, keyPassword, unchecked := d.get("ca"), d.get("cert"), d.get("key"), d.get("keyPassword"), d.flag("unsafeSsl", false)
	if !on {
		for _, name := range []string{"ca", "cert", "key", "keyPassword"} {
			d.leaveOut(name, "the connection does not use TLS")
		}
		return nil
	}
	if unchecked {
		d.note(d.get("unsafeSsl").field, "is left out: Evenkeel always checks the server's certificate, so the source names a caFile")
		ca.origin = cmp.Or(ca.origin, "the authority that signed the server's certificate")
	}
	if keyPassword.given() {
		d.note(keyPassword.field, "is left out: give the source its key decrypted")
	}
	settings := &credential.TLS{}
	d.file(&settings.CAFile, "ca.crt", ca)
	d.identifyingFile(&settings.CertFile, "tls.crt", cert)
	d.file(&settings.KeyFile, "tls.key", key)
	return settings
}

// sawHost takes note of a server's name.
func (d *draft) sawHost(host string) {
	if d.host != "" {
		return
	}
	if d.host = host; !strings.Contains(host, ".") && net.ParseIP(host) == nil {
		d.check("The host %s has no namespace, so it is looked up in Evenkeel's", host)
	}
}

// finish names the source, and has its driver judge it if nothing is left blank.
func (d *draft) finish() (Source, error) {
	settings, err := yaml.Marshal(d.config)
	if err != nil || strings.ContainsFunc(string(settings), func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' }) {
		return Source{}, errors.New("one of its settings has a character that cannot be printed")
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %q", d.kind, settings, d.identity))
	s := Source{
		Name: fmt.Sprintf("%s-%x", d.stem(), sum[:4]), Kind: d.kind, Config: d.config,
		Namespaces: []string{d.in.Object.GetNamespace()}, Blanks: d.blanks, Checks: d.checks,
	}
	for _, f := range d.files {
		file := File{Key: s.Name + "-" + f.name, Origin: f.origin}
		*f.path, s.Files = secretFolder+"/"+file.Key, append(s.Files, file)
	}
	if len(s.Blanks) > 0 {
		return s, nil
	}
	return s, d.config.Validate()
}

// stem is the kind and the start of the host: "redis-shop" for both redis.shop.svc and shop.example.com.
func (d *draft) stem() string {
	parts := strings.Split(strings.ToLower(d.host), ".")
	at := slices.IndexFunc(parts, func(part string) bool { return part != d.kind })
	if at < 0 || net.ParseIP(d.host) != nil {
		return d.kind
	}
	return label(d.kind + "-" + strings.TrimPrefix(parts[at], d.kind+"-"))
}
