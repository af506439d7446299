package compatibility

import (
	"go/ast"
	"regexp"
	"strings"
	"testing"

	"evenkeel.dev/evenkeel/internal/annotation"
)

var statusKey = regexp.MustCompile(`^status\.` + regexp.QuoteMeta(annotation.Domain) + `/[\w.-]+$`)

// The keys that users write come from the grammar. Those that Evenkeel writes are constants all over the code.
func TestKeys(t *testing.T) {
	s, found := productSource(t), annotation.Spellings()
	s.eachNode(func(_ string, node ast.Node, _ []ast.Node) {
		declaration, ok := node.(*ast.ValueSpec)
		if !ok {
			return
		}
		for _, value := range declaration.Values {
			if text, _ := s.constantText(value); statusKey.MatchString(text) {
				found = append(found, text)
			}
		}
	})
	checkList(t, "keys", found)
}

func TestKeysInHPAOperatorsDomain(t *testing.T) {
	var found []string
	for _, key := range annotation.Spellings() {
		legacy := annotation.Keys{strings.Replace(key, annotation.Domain, annotation.LegacyDomain, 1): ""}
		for key := range legacy.Autoscaling() {
			found = append(found, key)
		}
	}
	checkList(t, "legacy-keys", found)
}
