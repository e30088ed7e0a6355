package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxColumns = 120
	tabColumns = 4
)

// A checker collects the problems of one file.
type checker struct {
	files    *token.FileSet
	problems []string
}

// checkFile returns one line for each problem, starting with its place.
func checkFile(name, source string) ([]string, error) {
	c := &checker{files: token.NewFileSet()}
	file, err := parser.ParseFile(c.files, name, source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	c.checkWidths(name, source)
	ast.Inspect(file, c.checkActions)
	if !strings.HasSuffix(name, "_test.go") {
		c.checkComments(file)
	}
	return c.problems, nil
}

func (c *checker) report(node ast.Node, problem string) {
	place := c.files.Position(node.Pos())
	c.problems = append(c.problems, fmt.Sprintf("%s:%d: %s", place.Filename, place.Line, problem))
}

func (c *checker) checkWidths(name, source string) {
	for index, line := range strings.Split(source, "\n") {
		width := utf8.RuneCountInString(line) + strings.Count(line, "\t")*(tabColumns-1)
		if width > maxColumns {
			problem := fmt.Sprintf("%s:%d: the line has %d columns; keep to %d", name, index+1, width, maxColumns)
			c.problems = append(c.problems, problem)
		}
	}
}

// checkActions finds lines that do more than one thing.
func (c *checker) checkActions(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.IfStmt:
		c.checkInitializer(node.Init, node.Cond)
	case *ast.SwitchStmt:
		c.checkInitializer(node.Init, node.Tag)
	case *ast.TypeSwitchStmt:
		c.checkInitializer(node.Init, node.Assign)
	case *ast.BlockStmt:
		c.checkStatements(node.List)
	case *ast.CaseClause:
		c.checkStatements(node.Body)
	case *ast.CommClause:
		c.checkStatements(node.Body)
	case *ast.AssignStmt:
		if len(node.Rhs) > 2 {
			c.report(node, "give each assignment a line of its own")
		}
	}
	return true
}

// checkInitializer allows only a declaration of something that the condition tests, as in `if err := f(); err != nil`.
// The condition is nil in a switch whose cases do the testing.
func (c *checker) checkInitializer(initializer ast.Stmt, condition ast.Node) {
	if initializer == nil {
		return
	}
	declaration, ok := initializer.(*ast.AssignStmt)
	if !ok || declaration.Tok != token.DEFINE || len(declaration.Rhs) > 1 {
		c.report(initializer, "move the action out of the condition, to a line of its own")
		return
	}
	tested := func(name ast.Expr) bool { return mentions(condition, name.(*ast.Ident).Name) }
	if condition != nil && !slices.ContainsFunc(declaration.Lhs, tested) {
		c.report(initializer, "the condition does not test what is declared; declare it on a line of its own")
	}
}

func mentions(node ast.Node, name string) bool {
	for inner := range ast.Preorder(node) {
		if identifier, ok := inner.(*ast.Ident); ok && identifier.Name == name {
			return true
		}
	}
	return false
}

func (c *checker) checkStatements(statements []ast.Stmt) {
	previousLine := 0
	for _, statement := range statements {
		if c.files.Position(statement.Pos()).Line == previousLine {
			c.report(statement, "give each statement a line of its own")
		}
		previousLine = c.files.Position(statement.End()).Line
	}
}

// checkComments finds exported names that nothing explains. A comment on a group of declarations covers the group.
func (c *checker) checkComments(file *ast.File) {
	for _, declaration := range file.Decls {
		switch declaration := declaration.(type) {
		case *ast.FuncDecl:
			if declaration.Doc == nil && declaration.Name.IsExported() && !hasHiddenReceiver(declaration) {
				c.reportUnexplained(declaration.Name)
			}
		case *ast.GenDecl:
			if declaration.Doc == nil {
				c.checkSpecs(declaration.Specs)
			}
		}
	}
}

func (c *checker) checkSpecs(specs []ast.Spec) {
	for _, spec := range specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			if spec.Name.IsExported() && spec.Doc == nil && spec.Comment == nil {
				c.reportUnexplained(spec.Name)
			}
		case *ast.ValueSpec:
			if spec.Names[0].IsExported() && spec.Doc == nil && spec.Comment == nil {
				c.reportUnexplained(spec.Names[0])
			}
		}
	}
}

func (c *checker) reportUnexplained(name *ast.Ident) {
	c.report(name, "say in a comment what "+name.Name+" is for")
}

// hasHiddenReceiver reports whether a function is a method of an unexported type.
func hasHiddenReceiver(function *ast.FuncDecl) bool {
	if function.Recv == nil {
		return false
	}
	for node := range ast.Preorder(function.Recv.List[0].Type) {
		if name, ok := node.(*ast.Ident); ok {
			return !name.IsExported()
		}
	}
	return false
}
