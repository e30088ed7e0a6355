package main

import (
	"strings"
	"testing"
)

func TestRules(t *testing.T) {
	cases := []struct{ source, want string }{
		{"func f() { if g(); ok {} }", "move the action out"},
		{"func f() { if err = g(); err != nil {} }", "move the action out"},
		{"func f() { if a, b := g(), h(); a > b {} }", "move the action out"},
		{"func f() { switch n++; n {} }", "move the action out"},
		{"func f() { if a := g(); ok { h(a) } }", "does not test what is declared"},
		{"func f() { g(); h() }", "each statement"},
		{"func f() { a, b, c = 1, 2, 3 }", "each assignment"},
		{"// " + strings.Repeat("é", 118), "121 columns"},
		{"\t// " + strings.Repeat("x", 114), "121 columns"},
		{"func F() {}", "what F is for"},
		{"func (*T[K]) F() {}", "what F is for"},
		{"type T int", "what T is for"},
		{"const (\nA = 1\n)", "what A is for"},

		{"func f() { if err := g(); err != nil {} }", ""},
		{"func f() { switch n := g(); { case n > 0: } }", ""},
		{"func f() { a, b = b, a }", ""},
		{"// " + strings.Repeat("é", 117), ""},
		{"func (*t[K]) F() {}", ""},
		{"// Sizes.\nconst (\nA = 1\n)", ""},
	}
	for _, c := range cases {
		problems, err := checkFile("a.go", "package a\n\n"+c.source+"\n")
		if err != nil {
			t.Fatal(err)
		}
		got := strings.Join(problems, "\n")
		if !strings.Contains(got, c.want) || (c.want == "") != (got == "") {
			t.Errorf("%s\ngot %q, want %q", c.source, got, c.want)
		}
	}
}
