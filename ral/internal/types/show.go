package types

import (
	"strconv"
	"strings"
)

// A printer names variables consistently across the types of one message.
type printer struct {
	names map[*node]string
	open  map[*node]bool // being printed: meeting one again is a cycle
	left  int            // nodes, before the rest is left out
}

func show(t *node) string { return new(printer).show(t) }

func (p *printer) show(t *node) string {
	if p.names == nil {
		p.names = map[*node]string{}
		p.open = map[*node]bool{}
	}
	p.left = 60
	return p.print(t)
}

func (p *printer) print(t *node) string {
	t = t.find()
	p.left--
	if p.left < 0 || p.open[t] {
		return "…"
	}
	p.open[t] = true
	defer delete(p.open, t)
	switch t.shape {
	case variable:
		return p.variable(t)
	case list:
		return "[" + p.print(t.a) + "]"
	case table:
		return "Map " + p.operand(t.a)
	case record, variant:
		return p.row(t)
	case block:
		return "{" + p.print(t.a) + "}"
	case handle:
		return "Handle " + p.operand(pair(returns, t.a, t.b))
	case returns:
		if t.a.is(writes) {
			return "Command"
		}
		return p.print(t.b)
	case arrow:
		return p.print(t.a) + " -> " + p.print(t.b)
	}
	return t.shape.String()
}

func (p *printer) operand(t *node) string {
	text := p.print(t)
	if strings.Contains(text, " ") && text[0] != '[' && text[0] != '{' {
		return "(" + text + ")"
	}
	return text
}

func (p *printer) variable(v *node) string {
	switch {
	case v.kind&numeral != 0 && v.kind.allows(integer):
		return "Integer"
	case v.kind&numeral != 0:
		return "Float"
	case p.names[v] != "":
		return p.names[v]
	}
	name := string(rune('a' + len(p.names)%26))
	if len(p.names) >= 26 {
		name += strconv.Itoa(len(p.names) / 26)
	}
	if v.kind&decoded != 0 {
		name = "_" + name
	}
	p.names[v] = name
	if k := v.kind.String(); k != "" && (k != "data" || v.kind&decoded == 0) {
		return name + ":" + k
	}
	return name
}

func (p *printer) row(t *node) string {
	fields, rest := t.row()
	var parts []string
	for _, f := range fields {
		switch {
		case p.left < 0:
		case t.shape == record:
			parts = append(parts, f.name+": "+p.print(f.of))
		case f.of.is(unit):
			parts = append(parts, "`"+f.name)
			p.left = p.left - 1
		default:
			parts = append(parts, "`"+f.name+" "+p.operand(f.of))
		}
	}
	if rest != nil || len(parts) < len(fields) {
		parts = append(parts, "…")
	}
	if t.shape == variant {
		return strings.Join(parts, " | ")
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func (s shape) String() string {
	return [...]string{"a value", "Unit", "Bool", "Integer", "Float", "String", "Bytes", "a list", "a Map", "a record",
		"a variant", "a block", "a handle", "a computation", "a function", "a value", "a command's output"}[s]
}

func (k kind) String() string {
	for _, named := range []struct {
		kind kind
		name string
	}{{number, "number"}, {ordered, "comparable"}, {scalar, "scalar"}, {sized, "sized"}, {data, "data"}} {
		if k&named.kind == named.kind {
			return named.name
		}
	}
	return ""
}

// describe lists what a variable of this kind may be.
func (k kind) describe() string {
	if k.String() == "data" {
		return "data, with no block or handle in it"
	}
	var shapes []string
	for s := unit; s <= handle; s++ {
		if k.allows(s) {
			shapes = append(shapes, s.String())
		}
	}
	return orList(shapes)
}

func orList(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " or " + items[len(items)-1]
}
