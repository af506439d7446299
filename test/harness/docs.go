package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var codeBlock = regexp.MustCompile("(?s)```\\w+\n(.*?)```")

// Examples returns the code blocks of a page under docs/ that begin with prefix. Finding none is an error.
func Examples(page, prefix string) (blocks []string, err error) {
	text, err := os.ReadFile(filepath.Join(Root(), "docs", page))
	for _, match := range codeBlock.FindAllStringSubmatch(string(text), -1) {
		if strings.HasPrefix(match[1], prefix) {
			blocks = append(blocks, match[1])
		}
	}
	if err == nil && blocks == nil {
		err = fmt.Errorf("no example in %s begins with %q", page, prefix)
	}
	return blocks, err
}
