package grant

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Pushing, and running a program outside the sandbox, lend the agent the user's own authority. Either could undo any
// other limit. So a layer that limits anything refuses them, unless it names them.

// Lending returns the spec with nothing to say about the parts that lend the user's authority, if it left them out.
func (s Spec) Lending() Spec {
	if s.Push == nil {
		s.Push = &NameSpec{}
	}
	if s.Outside == nil {
		s.Outside = &NameSpec{}
	}
	return s
}

// limitsAnything reports whether any part of the spec is written.
func (s Spec) limitsAnything() bool {
	hasLists := s.Exec != nil || s.FS != nil || s.Net != nil || s.MCP != nil || s.Shell != nil
	return hasLists || s.NoGPU || s.Push != nil || s.Outside != nil
}

// lent returns one of the spec's lending parts as it holds, whether it was written or not.
func (s Spec) lent(part *NameSpec) NameSpec {
	if part == nil && s.limitsAnything() {
		return NameSpec{Allow: []string{}}
	}
	return orZero(part)
}

func (l *Layer) decidePush(ref string) Decision {
	return l.push.decide(func(r *rule, verdict Verdict) bool {
		pattern := r.name
		if pattern == "*" && verdict != Allow {
			return true // tags and notes too
		}
		if !strings.HasPrefix(pattern, "refs/") {
			pattern = "refs/heads/" + pattern
		}
		return MatchesStars(pattern, ref)
	})
}

// MatchesStars reports whether text fits a pattern in which a star stands for any text, slashes included.
func MatchesStars(pattern, text string) bool {
	pieces := strings.Split(pattern, "*")
	last := len(pieces) - 1
	rest, ok := strings.CutPrefix(text, pieces[0])
	if !ok || last == 0 {
		return ok && rest == ""
	}
	for _, piece := range pieces[1:last] {
		_, rest, ok = strings.Cut(rest, piece)
		if !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, pieces[last])
}

// CheckPush reports what is wrong with a pattern of branches.
func CheckPush(pattern string) error {
	if pattern == "" || strings.ContainsAny(pattern, " \t\r\n~^:?[\\") {
		return fmt.Errorf("%q names no branch: write it like fix-login, or 'agent/*' for all that start so", pattern)
	}
	return nil
}

func (l *Layer) decideOutside(args []string) Decision {
	return l.outside.decide(func(r *rule, verdict Verdict) bool {
		if r.name == "*" {
			return true
		}
		words := strings.Fields(r.name)
		if verdict == Allow {
			return fitsExactly(words, args)
		}
		return hasInOrder(words, args)
	})
}

// fitsExactly reports whether a rule allows a command. The command must start with the rule's words up to the first
// flag, and have the rule's flags and no others, each with the words that follow it in the rule.
// Further plain words are free, but not web addresses, which choose a host as a flag would.
func fitsExactly(rule, args []string) bool {
	wanted := splitAtFlags(rule)
	given := splitAtFlags(args)
	if !startsWith(given[0], wanted[0]) {
		return false
	}
	for _, group := range given[1:] {
		if !slices.ContainsFunc(wanted[1:], func(flag []string) bool { return startsWith(group, flag) }) {
			return false
		}
	}
	for _, flag := range wanted[1:] {
		if !slices.ContainsFunc(given[1:], func(group []string) bool { return startsWith(group, flag) }) {
			return false
		}
	}
	isNewAddress := func(arg string) bool { return strings.Contains(arg, "://") && !slices.Contains(rule, arg) }
	return !slices.ContainsFunc(args, isNewAddress)
}

// splitAtFlags returns the words before the first flag, and then each flag with the words that follow it.
// It reads --name=value as two words.
func splitAtFlags(words []string) [][]string {
	groups := [][]string{nil}
	for _, word := range words {
		if strings.HasPrefix(word, "-") {
			groups = append(groups, strings.SplitN(word, "=", 2))
		} else {
			groups[len(groups)-1] = append(groups[len(groups)-1], word)
		}
	}
	return groups
}

func startsWith(words, start []string) bool {
	return len(words) >= len(start) && slices.Equal(words[:len(start)], start)
}

// hasInOrder reports whether a command is the rule's program, with the rule's other words anywhere in it in that order.
func hasInOrder(rule, args []string) bool {
	if len(rule) == 0 || len(args) == 0 || filepath.Base(args[0]) != filepath.Base(rule[0]) {
		return false
	}
	missing := rule[1:]
	for _, word := range slices.Concat(splitAtFlags(args[1:])...) {
		if len(missing) > 0 && word == missing[0] {
			missing = missing[1:]
		}
	}
	return len(missing) == 0
}

// CheckOutside reports what is wrong with the start of a command.
func CheckOutside(command string) error {
	words := strings.Fields(command)
	switch {
	case len(words) == 0 || strings.HasPrefix(words[0], "-"):
		return fmt.Errorf("%q names no program: write the start of a command, such as 'gh pr view'", command)
	case command != "*" && strings.ContainsAny(command, "*'\"‘’“”"):
		return fmt.Errorf("%q has a star or a quote, but is compared word by word; "+
			"write only the start of the command, such as 'gh pr view'", command)
	}
	return nil
}
