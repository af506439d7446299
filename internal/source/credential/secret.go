// Package credential is what all sources need to reach their server: secrets and certificates from files,
// which may be rotated at any time, and a wording of network failures that can be shown to users.
//
// Its settings name files, so they must never be filled from anything that a tenant wrote.
package credential

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
)

// maxFileBytes leaves room for a bundle of every public certificate authority.
const maxFileBytes = 4 << 20

// Secret returns the one line of text in a file, without the white space around it. It returns "" if path is "".
// Errors start with field, which is the name of the setting, and never quote the file's content.
//
// Call it for each request or new connection. That costs little, and leaves no copy to go stale.
func Secret(field, path string) (string, error) {
	data, err := File(field, path)
	if err != nil || path == "" {
		return "", err
	}
	line := strings.TrimSpace(string(data))
	if line == "" || strings.ContainsFunc(line, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
		return "", fmt.Errorf("%s: %s must hold one line of text", field, path)
	}
	return line, nil
}

// File is Secret for content of any form.
func File(field, path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", field, err)
	case len(data) > maxFileBytes:
		return nil, fmt.Errorf("%s: %s is larger than %d MiB", field, path, maxFileBytes>>20)
	}
	return data, nil
}
