package annotation

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Each error in this file completes a sentence that starts with a key and its value.

// split parts a list at each of the separators, and drops what is blank.
func split(text, separators string) (list []string) {
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if item = strings.TrimSpace(item); item != "" {
			list = append(list, item)
		}
	}
	return list
}

// items splits a list at commas and line ends.
func items(text string) []string { return split(text, ",\n") }

func parseCount(text string) (int32, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 0 {
		return 0, errors.New(`is not a number of replicas; write a whole number like "3"`)
	}
	return int32(n), nil
}

func parseUtilization(text string) (int32, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(strings.TrimSuffix(text, "%")), 10, 32)
	if err != nil || n <= 0 {
		return 0, errors.New(`is not a percentage of the request; write a whole number above zero, like "70" or "70%"`)
	}
	return int32(n), nil
}

// plainQuantity bounds the digits and the exponent, because parsing a quantity
// like 1e999999999 takes minutes.
var plainQuantity = regexp.MustCompile(`^([+-]?[0-9.]{1,24}) ?([a-zA-Z]{0,2}|[eE][+-]?[0-9]{1,2})$`)

var groupedDigits = regexp.MustCompile(`^\d+([,'’_\p{Zs}]|\.\d+[.,])\d`)

// maxQuantity is about the most that the HPA controller can hold in thousandths.
const maxQuantity = 9e15

func parseQuantity(text string) (resource.Quantity, error) {
	const notQuantity = `is not a quantity; write a number with an optional suffix, like "100", "0.5", "250m" or "512Mi"`
	if groupedDigits.MatchString(text) {
		return resource.Quantity{}, errors.New(`has a comma or other separator among its digits; write thousands like "1500" and fractions like "1.5"`)
	}
	match := plainQuantity.FindStringSubmatch(text)
	if match == nil || !strings.ContainsAny(match[1], "0123456789") {
		return resource.Quantity{}, errors.New(notQuantity)
	}
	q, err := resource.ParseQuantity(match[1] + match[2])
	switch {
	case err != nil:
		return q, errors.New(notQuantity)
	case q.Sign() < 0:
		return q, errors.New("is negative; use zero or more")
	case q.AsApproximateFloat64() > maxQuantity:
		return q, errors.New(`is too large; use at most "9P"`)
	}
	return q, nil
}

func parseTarget(text string) (resource.Quantity, error) {
	q, err := parseQuantity(text)
	if err == nil && q.IsZero() {
		err = errors.New("is zero; a target must be above zero")
	}
	return q, err
}

var unknownUnit = regexp.MustCompile(`^\d+([a-z]{2,}|[dwy])$`)

// parseDuration reads a Go duration, or a bare number of seconds.
func parseDuration(text string) (time.Duration, error) {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if _, err := strconv.ParseUint(text, 10, 32); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil && unknownUnit.MatchString(text) {
		return 0, errors.New(`is not a duration, whose only units are s, m and h; write it like "90s", "5m" or "24h"`)
	}
	if err != nil || d < 0 || d%time.Second != 0 {
		return 0, errors.New(`is not a duration in whole seconds; write it like "90s", "5m" or "1h30m"`)
	}
	return d, nil
}

// parseTolerance reads "5%" or "0.05".
func parseTolerance(text string) (resource.Quantity, error) {
	number, isPercent := strings.CutSuffix(text, "%")
	q, err := parseQuantity(strings.TrimSpace(number))
	if err != nil {
		return q, errors.New(`is not a tolerance; write a percentage like "5%"`)
	}
	ratio := q.AsApproximateFloat64()
	if isPercent {
		ratio /= 100
	} else if ratio >= 1 {
		return q, fmt.Errorf(`would mean %g%%; write "%s%%" for a percentage`, ratio*100, number)
	}
	if ratio > 10 {
		return q, errors.New(`is too large; use at most "1000%"`)
	}
	return *resource.NewScaledQuantity(int64(math.Round(ratio*1e6)), resource.Micro), nil
}

// oneOf returns a parser that accepts the choices in any letter case.
func oneOf[T ~string](choices ...T) func(string) (T, error) {
	return func(text string) (T, error) {
		names := make([]string, len(choices))
		for i, choice := range choices {
			if names[i] = string(choice); strings.EqualFold(text, names[i]) {
				return choice, nil
			}
		}
		return "", errors.New("is not a choice here; " + suggest(text, names))
	}
}

func parsePause(text string) (Pause, error) {
	switch strings.ToLower(text) {
	case "true":
		return Pause{On: true}, nil
	case "false":
		return Pause{}, nil
	}
	until, err := parseTime(text)
	if err != nil {
		return Pause{}, errors.New(`is not a pause; write "true", "false" or an end time with its zone, like "2027-03-01T09:00:00Z"`)
	}
	return Pause{On: true, Until: until}, nil
}

func parseTime(text string) (time.Time, error) {
	at, err := time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(text), " ", "T", 1))
	if err != nil {
		return time.Time{}, errors.New(`is not a time with its zone; write it like "2027-03-01T09:00:00Z", or use evenkeel keep-awake`)
	}
	return at.UTC(), nil
}

func parseWarmUp(text string) (time.Duration, error) {
	d, err := parseDuration(text)
	if d > time.Hour {
		return 0, errors.New(`is too long, as new pods' CPU would not count for all that time; use at most "1h"`)
	}
	return d, err
}
