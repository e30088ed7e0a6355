package desugar

import "github.com/exarch-go/exarch/ral/internal/syntax"

// A blockRun is neighbouring `let name = { … }` statements, whose blocks all see one another.
// It is split into the smallest groups that need one another, so that each block's type is as general as can be.
type blockRun struct {
	members map[*syntax.Symbol]*member
	current *member // the one that is being desugared

	stack  []*member // those that group has visited, and not yet put in a group
	groups []syntax.Stmt
}

// A member is one statement of a blockRun.
type member struct {
	let   *syntax.Let
	block *syntax.Block
	needs []*member

	position int // on the stack, from 1; 0 until it is visited
	lowest   int // the lowest position that it reaches through what it needs
	grouped  bool
}

// note records that the current member uses symbol. s may be nil.
func (s *blockRun) note(symbol *syntax.Symbol) {
	if s != nil && s.members[symbol] != nil {
		s.current.needs = append(s.current.needs, s.members[symbol])
	}
}

// blockLet returns the parts of `let name = { … }`, or nils for any other statement.
func blockLet(stmt syntax.Stmt) (*syntax.Let, *syntax.Block) {
	let, ok := stmt.(*syntax.Let)
	if !ok || let.Pattern.Name == "" {
		return nil, nil
	}
	c, ok := let.Value.Body.(*syntax.Command)
	if !ok || c.Args != nil || c.Env != nil || c.External {
		return nil, nil
	}
	if block, ok := c.Head.(*syntax.Block); ok {
		return let, block
	}
	return nil, nil
}

// countLaterBlocks notes the blocks that stmts will bind, so that a use that comes too early can be explained.
func (s *scope) countLaterBlocks(stmts []syntax.Stmt) {
	for _, stmt := range stmts {
		if let, _ := blockLet(stmt); let != nil {
			if s.later == nil {
				s.later = map[string]int{}
			}
			s.later[let.Pattern.Name]++
		}
	}
}

// blockRun desugars the blockRun that stmts starts with. It returns the groups
// of mutually recursive blocks, each after those it needs, and how many
// statements it took.
func (p *pass) blockRun(stmts []syntax.Stmt) ([]syntax.Stmt, int) {
	s := &blockRun{members: map[*syntax.Symbol]*member{}}
	var members []*member
	for _, stmt := range stmts {
		let, block := blockLet(stmt)
		if let == nil {
			break
		}
		if members != nil && p.scope.names[let.Pattern.Name] != nil {
			break // binding a name again starts a new run
		}
		p.bind(let.Pattern)
		p.scope.later[let.Pattern.Name]--
		let.Pattern.Symbol.IsBlock = true
		members = append(members, &member{let: let, block: block})
		s.members[let.Pattern.Symbol] = members[len(members)-1]
	}
	p.scope.blockRun = s
	for _, m := range members {
		s.current = m
		p.block(m.block, endsBlock)
	}
	p.scope.blockRun = nil
	for _, m := range members {
		s.group(m)
	}
	return s.groups, len(members)
}

// group is Tarjan's algorithm for strongly connected components.
func (s *blockRun) group(m *member) {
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
