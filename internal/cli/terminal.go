package cli

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// clean keeps text from the cluster text: on one line, and with no character that a terminal would obey.
func clean(text string) string {
	var kept strings.Builder
	for _, r := range text {
		switch {
		case unicode.IsSpace(r):
			kept.WriteByte(' ')
		case unicode.IsPrint(r):
			kept.WriteRune(r)
		default:
			kept.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return kept.String()
}

// ink is a colour or a weight, as its escape sequence spells it.
type ink string

const (
	plain  ink = ""
	bold   ink = "1"
	faint  ink = "2"
	red    ink = "31"
	green  ink = "32"
	yellow ink = "33"
	blue   ink = "34"
	cyan   ink = "36"
)

// cell is text in one ink. All that the commands print from the cluster passes through one.
type cell struct {
	ink  ink
	text string
}

func (i ink) of(format string, args ...any) cell { return cell{i, clean(fmt.Sprintf(format, args...))} }

func (c cell) width() int { return len([]rune(c.text)) }

// page is text being laid out for one output.
type page struct {
	lines [][]cell
	// width and height are zero unless the output is a terminal.
	width, height int
	colour        bool
}

func newPage(out io.Writer) *page {
	p := &page{}
	if file, is := out.(*os.File); is && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" && obeysEscapes(file) {
		p.width, p.height, _ = term.GetSize(int(file.Fd())) // With no size it is taken for a file.
		p.colour = os.Getenv("NO_COLOR") == ""
	}
	return p
}

func (p *page) line(cells ...cell) { p.lines = append(p.lines, cells) }

// paragraph folds text to the terminal's width, under a lead that is printed once.
func (p *page) paragraph(lead, body cell) {
	const widest, narrowest = 110, 20
	room, text := min(p.width, widest)-lead.width(), []rune(body.text)
	for room >= narrowest && len(text) > room {
		cut := room
		for cut > 0 && text[cut] != ' ' {
			cut--
		}
		if cut == 0 {
			break
		}
		p.line(lead, cell{body.ink, string(text[:cut])})
		lead, text = cell{text: strings.Repeat(" ", lead.width())}, text[cut+1:]
	}
	p.line(lead, cell{body.ink, string(text)})
}

// table aligns the cells of rows in columns. A row's last cell may run on, and does not widen its column.
func (p *page) table(indent string, rows [][]cell) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, c := range row[:len(row)-1] {
			widths[i] = max(widths[i], c.width())
		}
	}
	for _, row := range rows {
		cells := []cell{{text: indent}}
		for i, c := range row {
			if cells = append(cells, c); i < len(row)-1 {
				cells = append(cells, cell{text: strings.Repeat(" ", widths[i]-c.width()+2)})
			}
		}
		p.line(cells...)
	}
}

// render returns a line, cut to a width unless that is zero.
func (p *page) render(cells []cell, width int) string {
	var text strings.Builder
	for _, c := range cells {
		full := width > 0 && c.width() >= width
		if full && c.width() > width {
			c.text = string([]rune(c.text)[:width-1]) + "…"
		}
		if p.colour && c.ink != plain && c.text != "" {
			fmt.Fprintf(&text, "\x1b[%sm%s\x1b[0m", c.ink, c.text)
		} else {
			text.WriteString(c.text)
		}
		if full {
			break
		}
		width = max(width-c.width(), 0)
	}
	return strings.TrimRight(text.String(), " ")
}

func (p *page) String() string {
	var text strings.Builder
	for _, cells := range p.lines {
		text.WriteString(p.render(cells, 0) + "\n")
	}
	return text.String()
}
