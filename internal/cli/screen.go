package cli

import (
	"fmt"
	"io"
	"regexp"
	"strings"
)

// screen shows one page after another: in place on a terminal, and otherwise each below the last.
type screen struct {
	out io.Writer
	// drawn is the height of the page on the terminal, and last is the previous page in a file.
	drawn int
	last  string
}

func (s *screen) show(p *page) error {
	if p.height > 1 {
		return s.redraw(p)
	}
	text := p.String()
	gist := timeless(text)
	if gist == s.last {
		return nil
	}
	if s.last != "" {
		text = "\n" + text
	}
	s.last = gist
	_, err := io.WriteString(s.out, text)
	return err
}

func (s *screen) redraw(p *page) error {
	lines := p.lines
	if room := p.height - 1; len(lines) > room {
		lines = append(lines[:room-1:room-1], []cell{faint.of("… and %d more lines; narrow the selection, or enlarge the window", len(lines)-room+1)})
	}
	var text strings.Builder
	if s.drawn > 0 {
		fmt.Fprintf(&text, "\x1b[%dA\r", s.drawn)
	}
	for _, cells := range lines {
		text.WriteString("\x1b[2K" + p.render(cells, p.width) + "\n")
	}
	s.drawn = len(lines)
	_, err := io.WriteString(s.out, text.String()+"\x1b[J")
	return err
}

// timeless takes out what changes by the clock alone, so that a log does not get the same page twice.
func timeless(text string) string {
	return regexp.MustCompile(`(\d+[dhms]){1,2} (ago|old|left)|\(in \w+\)|by [^(]*\(in \w+\)|\bat"?: "[^"]*"| +`).ReplaceAllString(text, "")
}
