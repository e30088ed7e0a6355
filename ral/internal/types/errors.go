package types

import (
	"slices"
	"strings"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
)

func (c *checker) errorf(at syntax.Node, code, format string, args ...any) *diag.Diagnostic {
	d := c.source.Errorf(at.Where(), code, format, args...)
	if len(c.errors) < diag.MaxErrors {
		c.errors = append(c.errors, d)
	}
	return d
}

func (c *checker) text(at syntax.Node) string { return c.source.Slice(at.Where()) }

// brief quotes source in a message.
func (c *checker) brief(at syntax.Node) string {
	line, _, _ := strings.Cut(c.text(at), "\n")
	return diag.Clip(line, 40)
}

func insertAt(offset int) syntax.Span { return syntax.Span{Start: offset, End: offset} }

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
		return c.errorf(at, diag.CodeRecursiveRow, "%s would have to contain its own fields to match %s", p.show(clash.got), p.show(clash.want))
	case wrongKind:
		limited, found := clash.want, clash.got
		if limited.shape != variable || limited.kind&numeral != 0 && found.shape == variable {
			limited, found = found, limited
		}
		if limited.kind&numeral == 0 {
			d := c.errorf(at, diag.CodeWrongKind, "expected %s, found %s", limited.kind.describe(), p.show(found))
			return d.WithHelp("%s", conversion(found, limited))
		}
	}
	d := c.errorf(at, diag.CodeMismatch, "couldn't match type %s with type %s", p.show(got), p.show(want))
	if clash.got.shape >= returns {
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
	case got.is(record) && want.mayBe(table), got.is(table) && want.is(record):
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

func (c *checker) labelError(clash *clash, at syntax.Node) *diag.Diagnostic {
	closed, code := clash.want, diag.CodeUnknownField
	if clash.problem == missingLabel {
		closed, code = clash.got, diag.CodeMissingField
	}
	fields, _ := closed.row()
	if closed.shape == variant {
		return c.unknownLabel(at, diag.CodeUnknownTag, clash.label, "`", names(fields), "the tag `%s is not one of %s", clash.label, show(closed))
	}
	return c.unknownLabel(at, code, clash.label, "", names(fields), "there is no field `%s` in %s", clash.label, show(closed))
}

// unknownLabel reports a field or a tag that is not among the known ones, and offers the nearest.
func (c *checker) unknownLabel(at syntax.Node, code, label, prefix string, known []string, format string, args ...any) *diag.Diagnostic {
	d := c.errorf(at, code, format, args...).WithHelp("%s", suggest(label, prefix, known))
	if near, offset := diag.Nearest(label, slices.Values(known)), strings.LastIndex(c.text(at), prefix+label); near != "" && offset >= 0 {
		start := at.Where().Start + offset + len(prefix)
		d.WithFix(diag.At(start, len(label)), near)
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
	case isRecord && want.mayBe(table):
		d.WithFix(insertAt(e.Where().Start+1), ":, ")
	case source == "[]" && want.is(table):
		d.WithHelp("the empty Map is `[:]`").WithFix(e.Where(), "[:]")
	case word != nil:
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
