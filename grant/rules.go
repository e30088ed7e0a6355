package grant

// Rules judge what no list of places and names can: files by pattern, commands by their arguments, and the shell's own
// functions. Unlike a [Spec], they may come to cover more files as those appear. They are safe for concurrent use.
type Rules interface {
	// Decide judges a request. It may name the layer itself, and gives Allow where it has no say.
	Decide(Request) Decision
	// RestrictsFiles reports whether a kernel has any of the rules to enforce.
	RestrictsFiles() bool
	// Paths lists the real paths at which the verdicts on files change.
	Paths() []string
	// Refresh looks for files that have appeared or gone.
	Refresh()
	// Version is a number that grows whenever Paths, or a verdict there, changes.
	Version() int
}

// NewRuleLayer returns a layer that has nothing but rules.
func NewRuleLayer(name string, rules Rules) *Layer { return &Layer{Name: name, rules: rules} }

// Rules returns the layer's rules, or nil if it was made from a spec.
func (l *Layer) Rules() Rules { return l.rules }

// Refresh has the stack's [Rules] look at the disk again.
func (s Stack) Refresh() {
	for _, l := range s.layers {
		if l.rules != nil {
			l.rules.Refresh()
		}
	}
}

// Version changes whenever [Stack.Regions] may have.
func (s Stack) Version() (version int) {
	for _, l := range s.layers {
		if l.rules != nil {
			version += l.rules.Version()
		}
	}
	return version
}

func (s Stack) decideByRules(l *Layer, r Request) Decision {
	if r.Kind == Write && r.ByShell && (WithinAny(r.Target, s.Scratch) || WithinAny(r.Target, devices)) {
		r.ByShell = false // a rule against editing is not about temporary files
	}
	return l.rules.Decide(r)
}
