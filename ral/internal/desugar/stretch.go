package desugar

import "github.com/exarch-go/exarch/ral/internal/syntax"

// A stretch is a run of `let name = { … }`, whose blocks all see one another.
type stretch struct {
	members map[*syntax.Symbol]*member
	current *member

	stack  []*member
	groups []syntax.Stmt
}

type member struct {
	let   *syntax.Let
	block *syntax.Block
	needs []*member

	position, lowest int // for finding groups: on the stack from 1, and the lowest reached
	grouped          bool
}

func (s *stretch) note(symbol *syntax.Symbol) {
	if s != nil && s.members[symbol] != nil {
		s.current.needs = append(s.current.needs, s.members[symbol])
	}
}

// blockLet returns the parts of `let name = { … }`, or nils for any other statement.
func blockLet(stmt syntax.Stmt) (*syntax.Let, *syntax.Block) {
	if let, ok := stmt.(*syntax.Let); ok && let.Pattern.Name != "" {
		if c, ok := let.Value.Body.(*syntax.Command); ok && c.Args == nil && c.Env == nil && !c.External {
			if block, ok := c.Head.(*syntax.Block); ok {
				return let, block
			}
		}
	}
	return nil, nil
}

// stretch desugars the stretch that stmts starts with. It returns the groups
// of mutually recursive blocks, each after those it needs, and how many
// statements it took.
func (p *pass) stretch(stmts []syntax.Stmt) ([]syntax.Stmt, int) {
	s := &stretch{members: map[*syntax.Symbol]*member{}}
	var members []*member
	for _, stmt := range stmts {
		let, block := blockLet(stmt)
		if let == nil || members != nil && p.scope.names[let.Pattern.Name] != nil {
			break
		}
		p.bind(let.Pattern)
		p.scope.later[let.Pattern.Name]--
		let.Pattern.Symbol.IsBlock = true
		members = append(members, &member{let: let, block: block})
		s.members[let.Pattern.Symbol] = members[len(members)-1]
	}
	p.scope.stretch = s
	for _, s.current = range members {
		p.block(s.current.block, endsBlock)
	}
	p.scope.stretch = nil
	for _, m := range members {
		s.group(m)
	}
	return s.groups, len(members)
}

// group is Tarjan's algorithm for strongly connected components.
func (s *stretch) group(m *member) {
	if m.position > 0 {
		return
	}
	s.stack = append(s.stack, m)
	m.position = len(s.stack)
	m.lowest = len(s.stack)
	for _, needed := range m.needs {
		s.group(needed)
		if !needed.grouped {
			m.lowest = min(m.lowest, needed.lowest)
		}
	}
	if m.lowest < m.position {
		return
	}
	rec := &syntax.Rec{Span: m.let.Span}
	for _, m := range s.stack[m.position-1:] {
		m.grouped = true
		rec.Names = append(rec.Names, m.let.Pattern)
		rec.Blocks = append(rec.Blocks, m.block)
	}
	s.stack = s.stack[:m.position-1]
	s.groups = append(s.groups, rec)
}
