package types

import (
	"slices"

	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
)

// report is the value of audit.
const report = "[outcome: `ok a | `err Error, trail: [" + Observation + "]]"

// Observation is the type of one entry of an audit's trail.
const Observation = "[site: [script: String, line: Int, col: Int], start: Int, end: Int, principal: Opt String, what: " +
	"`command " + CommandObservation +
	"| `write [path: String, mode: `write | `append | `stream, outcome: `committed | `aborted | `failed, new-bytes: Opt Bytes, old-bytes: Opt Bytes]" +
	"| `read [path: String] | `grep [scope: String, pattern: String] | `worker [id: Int, title: String]" +
	"| `check [resource: `exec | `fs | `deputy, decision: `denied | `flagged, fields: Map String]" +
	"| `act [verb: String, subject: Opt String, payload: String, refused: Bool]]"

// CommandObservation is the type of what an audit keeps of one program.
const CommandObservation = "[argv: [String], status: Int, origin: `external | `detached, stdout: Bytes, stdout-total: Int, " +
	"stderr: Bytes, stderr-total: Int, error: Opt String]"

const outcome = "`ok | `err Error | `exited Int | `stopped (`reader-gone | `interrupted | `cancelled | `timed-out | `terminated | `aborted)"

func (c *checker) form(stmt syntax.Stmt) *node {
	switch s := stmt.(type) {
	case *syntax.If:
		return c.ifForm(s)
	case *syntax.Case:
		return c.caseForm(s)
	case *syntax.Fallback:
		var arms []arm
		for _, choice := range s.Choices {
			arms = append(arms, arm{choice, c.runs(choice)})
		}
		return c.join(arms)
	case *syntax.Scoped:
		c.conformExpr(s.Options, c.Options(s.Keyword), "option of `"+s.Keyword+"`")
		return c.action(s.Body)
	case *syntax.Use:
		return c.yields(c.module(s))
	}
	s := stmt.(*syntax.Form)
	last := s.Operands[len(s.Operands)-1]
	switch s.Keyword {
	case "try":
		return c.join([]arm{{s.Operands[0], c.action(s.Operands[0])}, {last, c.action(last, c.named("Error", nil))}})
	case "guard":
		resource := c.action(s.Operands[0]).b
		t := c.action(s.Operands[1], resource)
		c.action(last, resource, c.named(outcome, nil))
		return t
	case "audit":
		return c.yields(c.named(report, c.action(last).b))
	case "spawn":
		if len(s.Operands) == 2 {
			c.check(s.Operands[0], leaf(text))
		}
		t := c.action(last)
		return c.yields(pair(handle, t.a, t.b))
	}
	return c.action(last)
}

// named makes a type from its notation, in which the variable a stands for of.
func (c *checker) named(notation string, of *node) *node {
	return c.typeOf(MustSchema(notation), map[string]*node{"a": of})
}

// action checks that e is a block that runs once it has the given arguments, and returns the type of that run.
func (c *checker) action(e syntax.Expr, args ...*node) *node {
	t := c.yields(c.fresh())
	b, isLiteral := e.(*syntax.Block)
	if isLiteral && len(b.Params) == len(args) {
		for i, param := range b.Params {
			c.expect(args[i], c.pattern(param), param)
		}
		if body := c.stmt(b.Body); c.unify(body, t, b.Span) != nil {
			c.tooFew(lastOf(b.Body), body)
		}
		return t
	}
	if d := c.check(e, over(block, function(args, t))); d != nil && isLiteral {
		d.WithHelp("this block is given %s", count(len(args), "argument"))
		if len(b.Params) == 0 {
			d.WithFix(insertAt(b.Start+1), [...]string{"", " |_|", " |_ _|"}[len(args)])
		}
	}
	return t
}

func lastOf(seq *syntax.Seq) syntax.Stmt {
	if len(seq.Stmts) == 0 {
		return seq
	}
	return seq.Stmts[len(seq.Stmts)-1]
}

// An arm is one of several computations that must have one type.
type arm struct {
	node syntax.Node
	of   *node
}

func (c *checker) join(arms []arm) *node {
	for _, other := range arms[1:] {
		d := c.expect(arms[0].of, other.of, other.node)
		if d == nil {
			continue
		}
		d.WithHelp("each alternative must give the same type")
		for _, a := range [][2]arm{{arms[0], other}, {other, arms[0]}} {
			if a[0].of.find().a.is(writes) {
				c.commandJoinsValue(d, a[0].node, a[1].of.find().b)
			}
		}
		return c.fresh()
	}
	return arms[0].of
}

func (c *checker) commandJoinsValue(d *diag.Diagnostic, arm syntax.Node, other *node) {
	b, isBlock := arm.(*syntax.Block)
	if isBlock {
		arm = lastOf(b.Body)
	} else if _, isVar := arm.(*syntax.Var); isVar {
		return
	}
	if other.mayBe(text) {
		d.WithHelp("one alternative is a command and the other gives a value; capture the command's output").WithFix(arm.Where(), "return !{"+c.text(arm)+"}")
	} else {
		d.WithHelp("one alternative is a command and the other gives a value; follow the command with a value of that type, or use `succeeds` or `attempt`")
	}
}

func (c *checker) ifForm(s *syntax.If) *node {
	var arms []arm
	for i, e := range s.Arms {
		if i < len(s.Conditions) {
			c.condition(s.Conditions[i])
		}
		arms = append(arms, arm{e, c.action(e)})
	}
	if len(s.Arms) == len(s.Conditions) {
		c.later(func() { s.UnitArms = !slices.ContainsFunc(arms, func(a arm) bool { return !a.of.find().b.is(unit) }) })
		return c.yields(leaf(unit))
	}
	return c.join(arms)
}

func (c *checker) caseForm(s *syntax.Case) *node {
	covered := leaf(variant)
	for _, a := range s.Arms {
		covered.fields = append(covered.fields, field{a.Name, c.fresh()})
	}
	payloads := sortFields(covered.fields)
	t := c.expr(s.Value)
	switch clash := c.unify(t, covered, s.Value.Where()); {
	case clash == nil:
	case clash.problem == extraLabel:
		c.errorf(s.Value, diag.CodeUnknownTag, "this `case` has no arm for `%s", clash.label).WithHelp("it needs one for each of %s", show(t))
	case clash.problem == missingLabel:
		fields, _ := t.find().row()
		for _, a := range s.Arms {
			if a.Name == clash.label {
				c.unknownLabel(a, diag.CodeUnknownTag, a.Name, "`", names(fields), "`%s is not one of %s", a.Name, show(t))
			}
		}
	default:
		c.errorf(s.Value, diag.CodeNotVariant, "`case` needs a variant, not %s", show(t)).WithHelp("compare other values with `if $[$a == $b]`")
	}
	var arms []arm
	for _, a := range s.Arms {
		arms = append(arms, arm{a.Value, c.action(a.Value, lookup(payloads, a.Name))})
	}
	return c.join(arms)
}

// module checks a module once, however often it is used, and returns the type of its record.
func (c *checker) module(s *syntax.Use) *node {
	if _, checked := c.modules[s.Body]; !checked {
		importer := c.source
		var exports *node
		c.source = s.Source
		c.region(func() { _, exports = c.effect(s.Body) })
		c.source = importer
		c.latest = s.Span
		c.modules[s.Body] = c.generalise(exports)
		fields, _ := exports.find().row()
		for _, f := range fields {
			if c.freeze(f.of).weak {
				c.errorf(s, diag.CodeUnsettledExport, "the module exports `%s`, whose decoded data has no settled type", f.name).
					WithHelp("use the data inside the module, or start the name with `_` to keep it private")
			}
		}
	}
	return c.instantiate(c.modules[s.Body])
}
