package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

// format is the value of --output.
type format string

const (
	asText format = "text"
	asJSON format = "json"
	asYAML format = "yaml"
)

func (f *format) bind(cmd *cobra.Command) {
	*f = asText
	cmd.Flags().VarP(f, "output", "o", "text, json or yaml")
	completeFlag(cmd, "output", "text", "json", "yaml")
}

func (f *format) String() string { return string(*f) }
func (*format) Type() string     { return "format" }

func (f *format) Set(text string) error {
	if *f = format(strings.ToLower(strings.TrimSpace(text))); *f != asText && *f != asJSON && *f != asYAML {
		return errors.New("use text, json or yaml")
	}
	return nil
}

// items is the shape of every list in JSON and YAML.
type items[T any] struct {
	Items []T `json:"items"`
}

func listOf[T any](all []T) items[T] { return items[T]{append([]T{}, all...)} }

// marshal writes a value as JSON or YAML, with control characters escaped.
func marshal[T any](f format, value T) string {
	var data bytes.Buffer
	_ = writeJSON(&data, value) // The commands' values are plain, and their numbers finite.
	var text strings.Builder
	for _, r := range data.String() {
		switch {
		case r < unicode.MaxASCII || unicode.IsPrint(r):
			text.WriteRune(r)
		case r > 0xffff && f == asYAML:
			fmt.Fprintf(&text, `\U%08x`, r)
		default:
			for _, half := range utf16.Encode([]rune{r}) {
				fmt.Fprintf(&text, `\u%04x`, half)
			}
		}
	}
	if f == asJSON {
		return text.String()
	}
	converted, _ := yaml.JSONToYAML([]byte(text.String())) // It was written just above.
	return "---\n" + string(converted)
}

// emit prints a value in the chosen format. layout is its form as text.
func emit[T any](out io.Writer, f format, value T, layout func(*page)) error {
	if f != asText {
		_, err := io.WriteString(out, marshal(f, value))
		return err
	}
	p := newPage(out)
	layout(p)
	_, err := io.WriteString(out, p.String())
	return err
}

// remark tells the user something beside the result.
func remark(cmd *cobra.Command, format string, args ...any) {
	cmd.PrintErrln(clean(fmt.Sprintf(format, args...)))
}

// typed returns a suggested command line as this user would type it, in this cluster.
func typed(cmd *cobra.Command, line string) string {
	if rest, ours := strings.CutPrefix(line, "evenkeel "); ours {
		line = cmd.Root().DisplayName() + " " + rest
	}
	for _, name := range []string{"kubeconfig", "context", "cluster"} {
		if flag := cmd.Flag(name); flag.Changed {
			line += " --" + name + " " + shellWord(flag.Value.String())
		}
	}
	return line
}

func shellWord(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:@", r)
	}) {
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	return text
}

func writeJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// completeFlag offers a flag's values to the shell.
func completeFlag(cmd *cobra.Command, flag string, values ...string) {
	// Registering fails only for a flag that is missing or has a function.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}
