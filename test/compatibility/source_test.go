package compatibility

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const module = "evenkeel.dev/evenkeel/"

// source is the type-checked code of every package of ours that the binary is built from, or that others may import.
type source struct {
	positions *token.FileSet
	info      *types.Info
	// packages and files are by import path.
	packages map[string]*types.Package
	files    map[string][]*ast.File
	// compiled reads the types of other modules' packages from the build cache.
	compiled types.Importer
}

func productSource(t *testing.T) *source {
	t.Helper()
	s, err := loadSource()
	must(t, err)
	return s
}

// listedPackage is what "go list" says of a package. Export is the path of its compiled form.
type listedPackage struct {
	ImportPath, Dir, Export string
	GoFiles                 []string
}

var loadSource = sync.OnceValues(func() (*source, error) {
	list := exec.Command("go", "list", "-buildvcs=false", "-deps", "-export", "-json=ImportPath,Dir,Export,GoFiles",
		module+"cmd/...", module+"api/...", module+"deploy/...")
	list.Stderr = os.Stderr
	output, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	s := &source{
		positions: token.NewFileSet(), packages: map[string]*types.Package{}, files: map[string][]*ast.File{},
		info: &types.Info{
			Types: map[ast.Expr]types.TypeAndValue{}, Instances: map[*ast.Ident]types.Instance{},
			Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		},
	}
	exports := map[string]string{}
	s.compiled = importer.ForCompiler(s.positions, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	// Each package is listed after those that it imports.
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var listed listedPackage
		if err := decoder.Decode(&listed); err != nil {
			return nil, err
		}
		if !strings.HasPrefix(listed.ImportPath, module) {
			exports[listed.ImportPath] = listed.Export
		} else if err := s.check(listed); err != nil {
			return nil, err
		}
	}
	return s, nil
})

func (s *source) check(listed listedPackage) (err error) {
	path := listed.ImportPath
	for _, name := range listed.GoFiles {
		file, err := parser.ParseFile(s.positions, filepath.Join(listed.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		s.files[path] = append(s.files[path], file)
	}
	s.packages[path], err = (&types.Config{Importer: s}).Check(path, s.positions, s.files[path], s.info)
	return err
}

// Import implements types.Importer. Our packages come from source, so a field or a parameter is one object wherever it is used.
func (s *source) Import(path string) (*types.Package, error) {
	if ours := s.packages[path]; ours != nil {
		return ours, nil
	}
	return s.compiled.Import(path)
}

// lookup returns a declaration of a package of ours, such as "internal/event".
func (s *source) lookup(t *testing.T, path, name string) types.Object {
	t.Helper()
	if p := s.packages[module+path]; p != nil && p.Scope().Lookup(name) != nil {
		return p.Scope().Lookup(name)
	}
	t.Fatalf("%s no longer declares %s, which this test starts from", path, name)
	return nil
}

// eachNode visits all the code. A node's ancestors come outermost first.
func (s *source) eachNode(visit func(path string, node ast.Node, ancestors []ast.Node)) {
	for path, files := range s.files {
		for _, file := range files {
			ast.PreorderStack(file, nil, func(node ast.Node, ancestors []ast.Node) bool {
				visit(path, node, ancestors)
				return true
			})
		}
	}
}

// objectOf returns what x or a.x refers to, or nil for any other expression.
func (s *source) objectOf(e ast.Expr) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return s.info.ObjectOf(e)
	case *ast.SelectorExpr:
		return s.info.ObjectOf(e.Sel)
	}
	return nil
}

// calleeName returns such as "cmp.Or", "append" or "(*net/http.ServeMux).Handle".
func (s *source) calleeName(call *ast.CallExpr) string {
	switch callee := s.objectOf(call.Fun).(type) {
	case *types.Func:
		return callee.FullName()
	case *types.Builtin:
		return callee.Name()
	}
	return ""
}

// constantText returns the value of a constant string expression.
func (s *source) constantText(e ast.Expr) (string, bool) {
	if value := s.info.Types[e].Value; value != nil && value.Kind() == constant.String {
		return constant.StringVal(value), true
	}
	return "", false
}
