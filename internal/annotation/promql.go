package annotation

import "errors"

// promQL does not go through read, which would take PromQL's own brackets and comments for typing mistakes.
func (r queryReader) promQL(s setting) string {
	query, err := parsePromQL(s.value)
	if err != nil {
		r.fail(s, "%v", err)
		return ""
	}
	r.checkQuotes(s)
	return query
}

// parsePromQL catches what shells and templates break: quotes and brackets.
// Prometheus judges the rest, as servers differ in the dialect they accept.
func parsePromQL(text string) (string, error) {
	if text == "" {
		return "", errors.New("is empty; set it to a PromQL expression that yields one number")
	}
	unbalanced := errors.New("has unbalanced quotes or brackets; check that a shell or template did not cut it short")
	closers := map[byte]byte{'(': ')', '[': ']', '{': '}'}
	var open []byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; c {
		case '#':
			for i < len(text) && text[i] != '\n' {
				i++
			}
		case '"', '\'', '`':
			for i++; i < len(text) && text[i] != c; i++ {
				if text[i] == '\\' && c != '`' {
					i++
				}
			}
			if i >= len(text) {
				return "", unbalanced
			}
		case '(', '[', '{':
			open = append(open, closers[c])
		case ')', ']', '}':
			if len(open) == 0 || open[len(open)-1] != c {
				return "", unbalanced
			}
			open = open[:len(open)-1]
		}
	}
	if len(open) > 0 {
		return "", unbalanced
	}
	return text, nil
}
