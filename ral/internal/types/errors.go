package types

import (
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
)

func (c *checker) errorf(at syntax.Node, code, format string, args ...any) *diag.Diagnostic {
	return c.errors.Add(c.source.Errorf(at.Where(), code, format, args...))
}

func (c *checker) text(at syntax.Node) string { return c.source.Slice(at.Where()) }

// brief quotes source in a message.
func (c *checker) brief(at syntax.Node) string {
	line, _, _ := strings.Cut(c.text(at), "\n")
	return diag.Clip(line, 40)
}

// joinLines puts two pieces of advice on a line each. The first may be empty.
func joinLines(first, second string) string { return strings.TrimLeft(first+"\n"+second, "\n") }

// expect unifies two types. If they clash it reports that, and returns the error for the caller to add to.
func (c *checker) expect(got, want *node, at syntax.Node) *diag.Diagnostic {
	clash := c.unify(got, want, at.Where())
	if clash == nil {
		return nil
	}
	var p printer
	switch clash.problem {
	case extraLabel, missingLabel:
		return c.labelError(clash, at)
	case infinite:
		return c.errorf(at, diag.CodeInfiniteType, "this would have a type that contains itself").
			WithHelp("a block cannot be given itself; only lists, Maps, records and variants may be recursive")
	case recursiveRow:
		return c.errorf(at, diag.CodeRecursiveRow, "%s would have to contain its own fields to match %s",
			p.show(clash.got), p.show(clash.want))
	case wrongKind:
		// Either side may be the variable whose kind is to blame. A numeral's kind explains nothing.
		limited := clash.want
		found := clash.got
		if limited.shape != variable || (limited.kind.has(numeral) && found.shape == variable) {
			limited, found = found, limited
		}
		if !limited.kind.has(numeral) {
			d := c.errorf(at, diag.CodeWrongKind, "expected %s, found %s", limited.kind.describe(), p.show(found))
			return d.WithHelp("%s", conversion(found, limited))
		}
	}
	d := c.errorf(at, diag.CodeMismatch, "couldn't match type %s with type %s", p.show(got), p.show(want))
	if !clash.got.shape.isOfValue() {
		d.Code = diag.CodeBadCall
	}
	d.Label = p.show(clash.got) + " doesn't match " + p.show(clash.want)
	return d.WithHelp("%s", conversion(clash.got, clash.want))
}

// conversion says how to get from one type to the other, where there is a usual way.
func conversion(got, want *node) string {
	isNumber := func(t *node) bool { return t.mayBe(integer) || t.mayBe(float) }
	switch {
	case got.is(text) && want.mayBe(list):
		return "`lines` and `words` split text into a list"
	case got.is(text) && isNumber(want):
		return "`int` and `float` turn text into numbers"
	case isNumber(got) && want.is(text):
		return "a number in double quotes is text"
	case isNumber(got) && isNumber(want):
		return "`float`, `floor` and `round` convert between Integer and Float"
	case got.is(list) && want.mayBe(text):
		return "`intercalate SEPARATOR LIST` joins a list into text, and `str` prints any value"
	case got.is(record) && want.mayBe(mapping), got.is(mapping) && want.is(record):
		return "records and Maps are different types; a Map is written `[:, key: value]`"
	case got.is(unit) && want.is(boolean):
		return "`succeeds { … }` tells whether a command succeeds"
	case got.is(unit) && want.mayBe(text):
		return "a command's output is not its value; `!{ … }` captures it"
	case got.is(arrow) || want.is(arrow):
		return "the block has the wrong number of parameters"
	case got.is(writes) || want.is(writes):
		return "one is a command, and the other was taken to return a value"
	}
	return ""
}

// labelError reports a field or a tag that one type has and the other, which is closed, lacks.
func (c *checker) labelError(clash *clash, at syntax.Node) *diag.Diagnostic {
	closed := clash.want
	code := diag.CodeUnknownField
	if clash.problem == missingLabel {
		closed = clash.got
		code = diag.CodeMissingField
	}
	fields, _ := closed.row()
	if closed.shape == variant {
		d := c.errorf(at, diag.CodeUnknownTag, "the tag `%s is not one of %s", clash.label, show(closed))
		return c.offerNearest(d, clash.label, "`", names(fields))
	}
	d := c.errorf(at, code, "there is no field `%s` in %s", clash.label, show(closed))
	return c.offerNearest(d, clash.label, "", names(fields))
}

// offerNearest adds to an error about an unknown label the known one that was probably meant, as help and as a fix.
// Tags have the prefix ` and fields have none.
func (c *checker) offerNearest(d *diag.Diagnostic, label, prefix string, known []string) *diag.Diagnostic {
	d.Help = suggest(label, prefix, known)
	near := diag.Nearest(label, slices.Values(known))
	offset := strings.LastIndex(c.text(d.Span), prefix+label)
	if near != "" && offset >= 0 {
		d.WithFix(diag.At(d.Span.Start+offset+len(prefix), len(label)), near)
	}
	return d
}

// offerConversion adds the fix for a value of the wrong type, where it is plain what was meant.
func (c *checker) offerConversion(d *diag.Diagnostic, e syntax.Expr, got, want *node) {
	source := c.text(e)
	word, _ := e.(*syntax.Const)
	_, isRecord := e.(*syntax.Record)
	switch {
	case word != nil && word.IsBoundName:
		d.WithHelp("`%s` here is a word; the binding is `$%[1]s`", source).WithFix(e.Where(), "$"+source)
	case isRecord && want.mayBe(mapping):
		d.WithFix(diag.At(e.Where().Start+1, 0), ":, ")
	case source == "[]" && want.is(mapping):
		d.WithHelp("the empty Map is `[:]`").WithFix(e.Where(), "[:]")
	case word != nil: // converting a constant is never what was meant
	case got.is(text) && want.is(integer):
		d.WithFix(e.Where(), "!{int "+source+"}")
	case got.is(text) && want.is(list):
		d.WithFix(e.Where(), "!{lines "+source+"}")
	case got.is(integer) && want.is(float):
		d.WithFix(e.Where(), "!{float "+source+"}")
	case got.is(integer) && want.is(text):
		d.WithFix(e.Where(), `"`+source+`"`)
	}
}
