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

// maxShownNodes is how much of one type a message shows.
const maxShownNodes = 60

func show(t *node) string { return new(printer).show(t) }

func (p *printer) show(t *node) string {
	if p.names == nil {
		p.names = map[*node]string{}
		p.open = map[*node]bool{}
	}
	p.left = maxShownNodes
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
		return "[" + p.print(t.first) + "]"
	case mapping:
		return "Map " + p.operand(t.first)
	case record, variant:
		return p.row(t)
	case block:
		return "{" + p.print(t.first) + "}"
	case handle:
		return "Handle " + p.operand(binary(returns, t.first, t.second))
	case returns:
		if t.first.is(writes) {
			return "Command"
		}
		return p.print(t.second)
	case arrow:
		return p.print(t.first) + " -> " + p.print(t.second)
	}
	return t.shape.String()
}

// operand prints t in parentheses if it has several words.
func (p *printer) operand(t *node) string {
	text := p.print(t)
	if strings.Contains(text, " ") && text[0] != '[' && text[0] != '{' {
		return "(" + text + ")"
	}
	return text
}

func (p *printer) variable(v *node) string {
	switch {
	case v.kind.has(numeral) && v.kind.allows(integer):
		return "Integer"
	case v.kind.has(numeral):
		return "Float"
	case p.names[v] != "":
		return p.names[v]
	}
	const letters = 26
	name := string(rune('a' + len(p.names)%letters))
	if len(p.names) >= letters {
		name += strconv.Itoa(len(p.names) / letters)
	}
	if v.kind.has(decoded) {
		name = "_" + name
	}
	p.names[v] = name
	named, kindName := v.kind.nearestNamed()
	goesWithoutSaying := named == data && v.kind.has(decoded)
	if kindName != "" && !goesWithoutSaying {
		return name + ":" + kindName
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
			p.left--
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
	return [...]string{
		variable: "a value",
		unit:     "Unit",
		boolean:  "Bool",
		integer:  "Integer",
		float:    "Float",
		text:     "String",
		bytes:    "Bytes",
		list:     "a list",
		mapping:  "a Map",
		record:   "a record",
		variant:  "a variant",
		block:    "a block",
		handle:   "a handle",
		returns:  "a computation",
		arrow:    "a function",
		pure:     "a value",
		writes:   "a command's output",
	}[s]
}

// nearestNamed returns the narrowest kind that k includes and that has a name, or no name if there is none.
func (k kind) nearestNamed() (named kind, name string) {
	switch {
	case k.includes(number):
		return number, "number"
	case k.includes(ordered):
		return ordered, "comparable"
	case k.includes(scalar):
		return scalar, "scalar"
	case k.includes(sized):
		return sized, "sized"
	case k.includes(data):
		return data, "data"
	}
	return 0, ""
}

// describe lists what a variable of this kind may be.
func (k kind) describe() string {
	if named, _ := k.nearestNamed(); named == data {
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
