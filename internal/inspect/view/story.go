package view

import (
	"fmt"
	"strings"
)

// Ended gives text one full stop, unless it is a question.
func Ended(text string) string {
	if text = strings.TrimSpace(text); strings.HasSuffix(text, ".") || strings.HasSuffix(text, "?") {
		return text
	}
	return text + "."
}

// story collects the sentences of an explanation.
type story struct {
	topic     Topic
	sentences []Sentence
}

func (s *story) say(format string, args ...any) {
	s.sentences = append(s.sentences, Sentence{Topic: s.topic, Text: Ended(fmt.Sprintf(format, args...))})
}

func (s *story) warn(format string, args ...any) {
	s.say(format, args...)
	s.sentences[len(s.sentences)-1].Warning = true
}

// offer adds a command to the last sentence.
func (s *story) offer(line, effect string) {
	last := &s.sentences[len(s.sentences)-1]
	last.Commands = append(last.Commands, Command{Line: line, Effect: effect})
}

// repeat tells of a warning that the controller has recorded.
func (f *facts) repeat(s *story, e Event) {
	s.warn("Evenkeel reported at %s: %s", f.moment(e.At), e.Message)
}

// command returns a command line about the workload, such as "evenkeel promote deployment/web --full -n shop".
func (f *facts) command(start string, flags ...string) string {
	return strings.Join(append(append([]string{start, f.id.text(f.ambiguous)}, flags...), "-n", f.id.Namespace), " ")
}
