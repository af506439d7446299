package docs_test

import (
	"regexp"
	"strings"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```")
	codeSpan  = regexp.MustCompile("`([^`]+)`")
)

// spans returns what a text has between backticks, outside its code blocks.
func spans(text string) (found []string) {
	for _, match := range codeSpan.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
		found = append(found, strings.Join(strings.Fields(match[1]), " "))
	}
	return found
}

// row is one row of a table, by the headings of its columns.
type row map[string]string

// rowsWith returns the rows of all tables that have a column with this heading.
func rowsWith(text, heading string) (rows []row) {
	var headings []string
	for line := range strings.Lines(text) {
		inner, inTable := strings.CutPrefix(strings.TrimSpace(line), "|")
		cells := strings.Split(strings.TrimSuffix(inner, "|"), "|")
		switch {
		case !inTable:
			headings = nil
		case headings == nil:
			headings = cells
		case !strings.HasPrefix(inner, "---"):
			r := row{}
			for i, cell := range cells[:min(len(cells), len(headings))] {
				r[strings.TrimSpace(headings[i])] = strings.TrimSpace(cell)
			}
			if _, has := r[heading]; has {
				rows = append(rows, r)
			}
		}
	}
	return rows
}

// column returns what stands between backticks in the columns with this heading.
func column(text, heading string) (found []string) {
	for _, r := range rowsWith(text, heading) {
		found = append(found, spans(r[heading])...)
	}
	return found
}

// shellWord matches a comment, a quoted string, an operator or a plain word.
var shellWord = regexp.MustCompile(`#.*|"[^"]*"|'[^']*'|[|&;()<>]+|[^\s|&;()<>"']+(?:"[^"]*"|'[^']*')?`)

// commands returns the words of each simple command in a page's shell blocks and between its backticks.
func commands(text string) (found [][]string) {
	lines := spans(text)
	for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
		for line := range strings.Lines(strings.ReplaceAll(block[2], "\\\n", " ")) {
			if typed, prompted := strings.CutPrefix(line, "$ "); block[1] == "sh" || block[1] == "console" && prompted {
				lines = append(lines, typed)
			}
		}
	}
	for _, line := range lines {
		var words []string
		for _, word := range append(shellWord.FindAllString(line, -1), ";") {
			if !strings.ContainsAny(word[:1], "#|&;()<>") {
				words = append(words, strings.Trim(word, `"'`))
			} else if len(words) > 0 {
				found, words = append(found, words), nil
			}
		}
	}
	return found
}
