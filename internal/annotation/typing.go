package annotation

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

var quoted = regexp.MustCompile(`^("[^"]*"|'[^']*')$`)

// typingMistakes are ways to spoil a value of any key. Each problem completes a sentence that starts with the key.
var typingMistakes = []struct {
	pattern *regexp.Regexp
	problem string
}{
	{regexp.MustCompile(`\{\{|\$\{|\$\(|^\$[A-Za-z_]|<no value>`), "has a variable that no template or shell filled in; render the manifest first"},
	{regexp.MustCompile(`^[“”„‘’«]`), "is in curly quotes, which YAML takes as part of the value; use straight quotes"},
	{quoted, "has quotes as part of the value; remove one pair"},
	{regexp.MustCompile(`^(\[|-\s+\S)`), "is written as a list; leave out the dashes or brackets, and put commas between the entries"},
	{regexp.MustCompile(`(^|\s)#`), "has a comment as part of the value; move it outside the quotes or the block"},
}

// typingMistake returns the problem of the first such mistake in a value, or "".
func typingMistake(value string) string {
	for _, mistake := range typingMistakes {
		if mistake.pattern.MatchString(value) {
			return mistake.problem
		}
	}
	return ""
}

// explain returns why a value was refused: a mistake of typing if it has one, or else the parser's error.
func explain(value string, err error) string {
	if mistake := typingMistake(value); mistake != "" {
		return mistake
	}
	for _, r := range value {
		if unicode.Is(unicode.Cf, r) || (r > unicode.MaxASCII && unicode.IsSpace(r)) {
			return fmt.Sprintf("%v (it has the invisible character %U)", err, r)
		}
	}
	return err.Error()
}

// thousandsPoint matches a quantity whose point may be meant to group digits, as in much of Europe.
var thousandsPoint = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3} ?[a-zA-Z]*$`)

// checkPoint warns of a quantity like "1.000", which is one and not a thousand.
func (r *scalingReader) checkPoint(s setting) {
	if q, err := parseQuantity(s.value); err == nil && thousandsPoint.MatchString(s.value) {
		r.warn(s, "has a decimal point, not a thousands separator; write %q for that many, or %q for what it means now",
			strings.Replace(s.value, ".", "", 1), q.String())
	}
}

var curlyLabel = regexp.MustCompile(`[=~]\s*[“”„‘’]`)

// checkQuotes warns of a query that has its brackets in order, but that no Prometheus will answer with a number.
func (r queryReader) checkQuotes(s setting) {
	if quoted.MatchString(s.value) {
		r.warn(s, "has quotes as part of the value, which makes it a string to Prometheus; remove one pair")
	} else if curlyLabel.MatchString(s.value) {
		r.warn(s, "has curly quotes, which Prometheus does not take for quotes; use straight ones")
	}
}
