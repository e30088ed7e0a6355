package grep

import (
	"context"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// An automaton accepts every line that a program matches. It is deterministic,
// reads bytes, and builds each transition when it is first taken.
//
// It does not decode UTF-8: a byte outside ASCII satisfies any instruction that
// some character outside ASCII would, and may also be passed over. A carriage
// return may end the line. So for lines with either it can accept too much.
type automaton struct {
	prog    *syntax.Prog
	table   []int32 // a row for each state, with an entry for each byte: the next row's offset, unbuilt or accept
	states  []state
	known   map[string]int32 // the offset of each state's row
	waiting int              // how many instructions wait, in all the states
}

// A state is the instructions that wait for the next byte, and the byte before.
type state struct {
	waiting []uint32
	before  rune // noChar, wordChar or otherChar
}

// These stand for the kinds of character that ^, $ and \b tell apart.
const (
	noChar    = -1 // at the start or the end of a line
	wordChar  = 'a'
	otherChar = ' '
)

const (
	rowSize = 256

	lineStart = 0 // the offset of the first row
	unbuilt   = -1
	accept    = -2

	// Past either of these the table is built anew, which bounds memory.
	maxStates  = 4096
	maxWaiting = 4 << 20
)

func newAutomaton(prog *syntax.Prog) *automaton {
	a := &automaton{prog: prog}
	a.reset()
	return a
}

func (a *automaton) reset() {
	a.table = a.table[:0]
	a.states = nil
	a.waiting = 0
	a.known = map[string]int32{}
	a.intern(state{before: noChar})
}

// scan reads whole lines and returns an offset within the first that it accepts, or len(text).
// Building a transition is the slow part, so that is where it gives up if ctx has ended.
func (a *automaton) scan(ctx context.Context, text []byte) int {
	at := int32(lineStart)
	table := a.table
	for i, b := range text {
		next := table[int(at)+int(b)]
		if next < 0 {
			if next == unbuilt {
				if ctx.Err() != nil {
					break
				}
				next = a.build(at, b)
				table = a.table
			}
			if next == accept {
				return i
			}
		}
		at = next
	}
	return len(text)
}

// build fills in the transition on b from the state at an offset, and returns it.
func (a *automaton) build(at int32, b byte) int32 {
	from := a.states[at/rowSize]
	if len(a.states) >= maxStates || a.waiting >= maxWaiting {
		a.reset()
		at = a.intern(from)
	}
	next := a.step(from, b)
	a.table[int(at)+int(b)] = next
	return next
}

// step works out where a byte leads from a state.
func (a *automaton) step(from state, b byte) int32 {
	if b == '\n' || b == '\r' {
		if _, matched := a.reach(from, noChar); matched {
			return accept
		}
	}
	if b == '\n' {
		return lineStart
	}
	readers, matched := a.reach(from, rune(b))
	if matched {
		return accept
	}
	to := state{before: otherChar}
	if syntax.IsWordChar(rune(b)) {
		to.before = wordChar
	}
	for _, pc := range readers {
		if inst := &a.prog.Inst[pc]; reads(inst, b) {
			to.waiting = append(to.waiting, inst.Out)
		}
	}
	if !utf8.RuneStart(b) { // the rest of a character may be passed over
		to.waiting = append(to.waiting, from.waiting...)
	}
	slices.Sort(to.waiting)
	to.waiting = slices.Compact(to.waiting)
	return a.intern(to)
}

// reach follows the instructions that read nothing, knowing what comes next.
// A match may begin anywhere, so the program's start is always among them.
func (a *automaton) reach(from state, next rune) (readers []uint32, matched bool) {
	holds := syntax.EmptyOpContext(from.before, next)
	seen := make([]bool, len(a.prog.Inst))
	todo := append([]uint32{uint32(a.prog.Start)}, from.waiting...)
	for len(todo) > 0 {
		pc := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if seen[pc] {
			continue
		}
		seen[pc] = true
		switch inst := &a.prog.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return nil, true
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if needs := syntax.EmptyOp(inst.Arg); needs&holds == needs {
				todo = append(todo, inst.Out)
			}
		case syntax.InstFail:
			// It leads nowhere.
		default:
			readers = append(readers, pc)
		}
	}
	return readers, false
}

// reads reports whether an instruction may take a byte, or a character that the byte is part of.
func reads(inst *syntax.Inst, b byte) bool {
	if b < utf8.RuneSelf {
		return inst.MatchRune(rune(b))
	}
	if len(inst.Rune) == 0 {
		return false
	}
	highest := inst.Rune[len(inst.Rune)-1]
	if len(inst.Rune) == 1 && syntax.Flags(inst.Arg)&syntax.FoldCase != 0 {
		for r := unicode.SimpleFold(highest); r != inst.Rune[0]; r = unicode.SimpleFold(r) {
			highest = max(highest, r)
		}
	}
	return highest >= utf8.RuneSelf
}

// intern returns the offset of a state's row, and adds the row if the state is new.
func (a *automaton) intern(s state) int32 {
	key := []byte{byte(s.before)}
	for _, pc := range s.waiting {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	at, ok := a.known[string(key)]
	if !ok {
		at = int32(len(a.table))
		a.known[string(key)] = at
		a.states = append(a.states, s)
		a.waiting += len(s.waiting)
		for range rowSize {
			a.table = append(a.table, unbuilt)
		}
	}
	return at
}
