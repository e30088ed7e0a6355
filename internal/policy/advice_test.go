package policy

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The sandbox's messages advise flags that it cannot see, since the command line lies far above it.
func TestAdvisedFlagsAreDocumented(t *testing.T) {
	flagPattern := regexp.MustCompile(`--[a-z][a-z-]+`)
	// These belong to other programs.
	known := []string{"--no-track", "--install", "--skip", "--editable", "--no-sandbox", "--require"}
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		known = append(known, flagPattern.FindAllString(string(text), -1)...)
	}

	advised := 0
	for _, root := range []string{".", "../protect", "../proxy", "../../sandbox", "../../grant"} {
		for _, sentence := range sentencesIn(t, root) {
			for _, flag := range flagPattern.FindAllString(sentence, -1) {
				advised++
				if !slices.Contains(known, flag) {
					t.Errorf("there is no flag %s: %s", flag, sentence)
				}
			}
		}
	}
	if advised == 0 {
		t.Error("no message names a flag")
	}
}

// sentencesIn returns the string literals with a space in them, from the source files below root.
func sentencesIn(t *testing.T, root string) []string {
	var sentences []string
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok && strings.Contains(literal.Value, " ") {
				sentences = append(sentences, literal.Value)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return sentences
}
