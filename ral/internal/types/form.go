package types

import (
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/ral/diag"
	"github.com/exarch-go/exarch/ral/internal/syntax"
)

// auditReport is the type of what audit gives.
const auditReport = "[outcome: `ok a | `err Error, trail: [" + Observation + "]]"

// Observation is the type of one entry of an audit's trail.
const Observation = "[site: [script: String, line: Int, col: Int], start: Int, end: Int, " +
	"principal: Opt String, what: " +
	"`command " + CommandObservation +
	"| `write [path: String, mode: `write | `append | `stream, " +
	"outcome: `committed | `aborted | `failed, new-bytes: Opt Bytes, old-bytes: Opt Bytes]" +
	"| `read [path: String] | `grep [scope: String, pattern: String] | `worker [id: Int, title: String]" +
	"| `check [resource: `exec | `fs | `deputy, decision: `denied | `flagged, fields: Map String]" +
	"| `act [verb: String, subject: Opt String, payload: String, refused: Bool]]"

// CommandObservation is the type of what an audit keeps of one program.
const CommandObservation = "[argv: [String], status: Int, origin: `external | `detached, " +
	"stdout: Bytes, stdout-total: Int, stderr: Bytes, stderr-total: Int, error: Opt String]"

// guardOutcome is the type of what guard tells its third block.
const guardOutcome = "`ok | `err Error | `exited Int | " +
	"`stopped (`reader-gone | `interrupted | `cancelled | `timed-out | `terminated | `aborted)"

func (c *checker) form(stmt syntax.Stmt) *node {
	switch s := stmt.(type) {
	case *syntax.If:
		return c.ifForm(s)
	case *syntax.Case:
		return c.caseForm(s)
	case *syntax.Fallback:
		var arms []arm
		for _, choice := range s.Choices {
			arms = append(arms, arm{node: choice, of: c.runOf(choice)})
		}
		return c.join(arms)
	case *syntax.Scoped:
		c.conformExpr(s.Options, c.Options(s.Keyword), "option of `"+s.Keyword+"`")
		return c.runOfBlock(s.Body)
	case *syntax.Use:
		return c.yields(c.module(s))
	}
	return c.keywordForm(stmt.(*syntax.Form))
}

// keywordForm infers try, guard, audit, spawn or gather.
func (c *checker) keywordForm(s *syntax.Form) *node {
	last := s.Operands[len(s.Operands)-1]
	switch s.Keyword {
	case "try":
		body := arm{node: s.Operands[0], of: c.runOfBlock(s.Operands[0])}
		handler := arm{node: last, of: c.runOfBlock(last, c.named("Error", nil))}
		return c.join([]arm{body, handler})
	case "guard":
		resource := c.runOfBlock(s.Operands[0]).second
		t := c.runOfBlock(s.Operands[1], resource)
		c.runOfBlock(last, resource, c.named(guardOutcome, nil))
		return t
	case "audit":
		return c.yields(c.named(auditReport, c.runOfBlock(last).second))
	case "spawn":
		if len(s.Operands) == 2 {
			c.check(s.Operands[0], leaf(text))
		}
		t := c.runOfBlock(last)
		return c.yields(binary(handle, t.first, t.second))
	}
	return c.runOfBlock(last)
}

// named makes a type from its notation, in which the variable a stands for of.
func (c *checker) named(notation string, of *node) *node {
	return c.typeOf(MustSchema(notation), map[string]*node{"a": of})
}

// runOfBlock checks that e is a block that runs once it has the given arguments, and returns the type of that run.
func (c *checker) runOfBlock(e syntax.Expr, args ...*node) *node {
	t := c.yields(c.fresh())
	b, isLiteral := e.(*syntax.Block)
	if isLiteral && len(b.Params) == len(args) {
		for i, param := range b.Params {
			c.expect(args[i], c.pattern(param), param)
		}
		body := c.stmt(b.Body)
		if c.unify(body, t, b.Span) != nil {
			c.tooFew(lastOf(b.Body), body)
		}
		return t
	}
	if d := c.check(e, unary(block, function(args, t))); d != nil && isLiteral {
		d.WithHelp("this block is given %s", phrase.Count(len(args), "argument"))
		if len(b.Params) == 0 {
			ignored := strings.TrimSpace(strings.Repeat("_ ", len(args)))
			d.WithFix(diag.At(b.Start+1, 0), " |"+ignored+"|")
		}
	}
	return t
}

// lastOf returns the statement that gives a sequence its value, or the sequence if it is empty.
func lastOf(seq *syntax.Seq) syntax.Stmt {
	if last := seq.Last(); last != nil {
		return last
	}
	return seq
}

func (a arm) grade() *node { return a.of.find().first }
func (a arm) value() *node { return a.of.find().second }

// An arm is one of several computations that must have one type.
type arm struct {
	node syntax.Node
	of   *node
}

// join returns the type that all the arms have.
func (c *checker) join(arms []arm) *node {
	first := arms[0]
	for _, other := range arms[1:] {
		d := c.expect(first.of, other.of, other.node)
		if d == nil {
			continue
		}
		d.WithHelp("each alternative must give the same type")
		if first.grade().is(writes) {
			c.commandJoinsValue(d, first.node, other.value())
		}
		if other.grade().is(writes) {
			c.commandJoinsValue(d, other.node, first.value())
		}
		return c.fresh()
	}
	return first.of
}

// commandJoinsValue explains an arm that is a command, where another gives a value of the type other.
func (c *checker) commandJoinsValue(d *diag.Diagnostic, command syntax.Node, other *node) {
	switch arm := command.(type) {
	case *syntax.Block:
		command = lastOf(arm.Body)
	case *syntax.Var:
		return
	}
	const problem = "one alternative is a command and the other gives a value; "
	if other.mayBe(text) {
		d.WithHelp(problem+"capture the command's output").WithFix(command.Where(), "return !{"+c.text(command)+"}")
	} else {
		d.WithHelp(problem + "follow the command with a value of that type, or use `succeeds` or `attempt`")
	}
}

func (c *checker) ifForm(s *syntax.If) *node {
	var arms []arm
	for i, e := range s.Arms {
		if i < len(s.Conditions) {
			c.condition(s.Conditions[i])
		}
		arms = append(arms, arm{node: e, of: c.runOfBlock(e)})
	}
	if len(s.Arms) == len(s.Conditions) {
		// Without an else, the if gives () whatever its arms give.
		givesValue := func(a arm) bool { return !a.value().is(unit) }
		c.later(func() { s.UnitArms = !slices.ContainsFunc(arms, givesValue) })
		return c.yields(leaf(unit))
	}
	return c.join(arms)
}

func (c *checker) caseForm(s *syntax.Case) *node {
	covered := leaf(variant)
	for _, a := range s.Arms {
		covered.fields = append(covered.fields, field{name: a.Name, of: c.fresh()})
	}
	payloads := sortFields(covered.fields)
	t := c.expr(s.Value)
	clash := c.unify(t, covered, s.Value.Where())
	switch {
	case clash == nil:
	case clash.problem == extraLabel:
		c.errorf(s.Value, diag.CodeUnknownTag, "this `case` has no arm for `%s", clash.label).
			WithHelp("it needs one for each of %s", show(t))
	case clash.problem == missingLabel:
		fields, _ := t.find().row()
		for _, a := range s.Arms {
			if a.Name == clash.label {
				d := c.errorf(a, diag.CodeUnknownTag, "`%s is not one of %s", a.Name, show(t))
				c.offerNearest(d, a.Name, "`", names(fields))
			}
		}
	default:
		c.errorf(s.Value, diag.CodeNotVariant, "`case` needs a variant, not %s", show(t)).
			WithHelp("compare other values with `if $[$a == $b]`")
	}
	var arms []arm
	for _, a := range s.Arms {
		arms = append(arms, arm{node: a.Value, of: c.runOfBlock(a.Value, lookup(payloads, a.Name))})
	}
	return c.join(arms)
}

// module checks a module once, however often it is used, and returns the type of its record.
func (c *checker) module(s *syntax.Use) *node {
	if _, checked := c.modules[s.Body]; !checked {
		importer := c.source
		var exports *node
		c.source = s.Source
		c.oneRankUp(func() { _, exports = c.mustRun(s.Body) })
		c.source = importer
		c.latest = s.Span
		c.modules[s.Body] = c.generalise(exports)
		fields, _ := exports.find().row()
		for _, f := range fields {
			if c.freeze(f.of).unsettled {
				const message = "the module exports `%s`, whose decoded data has no settled type"
				c.errorf(s, diag.CodeUnsettledExport, message, f.name).
					WithHelp("use the data inside the module, or start the name with `_` to keep it private")
			}
		}
	}
	return c.instantiate(c.modules[s.Body])
}
