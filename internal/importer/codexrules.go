package importer

import (
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/hook"
	"github.com/exarch-go/exarch/internal/lazy"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/state"
)

// maxPrefixes is how many starts of commands one rule may stand for.
const maxPrefixes = 64

// A prefixRule is one call of prefix_rule in a file of Codex's rules.
type prefixRule struct {
	// pattern has the choices for each word at the start of a command.
	pattern       [][]string
	decision      string
	justification string
}

// readCodexRules reads a folder of them. Those that forbid or ask become guards.
func (s *survey) readCodexRules(folder source) error {
	for _, path := range state.Glob(folder.path, "*.rules") {
		from := folder
		from.path = path
		text, err := s.text(from)
		if err != nil {
			s.omitFile(from, err)
			continue
		}
		rules, unread := parsePrefixRules(text)
		allowing := 0
		for _, rule := range rules {
			if rule.decision == "allow" {
				allowing++
			} else if !s.addPrefixRule(from, rule) {
				unread++
			}
		}
		if allowing > 0 {
			s.omit(from, phrase.Count(allowing, "allow rule"), "they would run commands outside the sandbox")
		}
		if unread > 0 {
			s.omit(from, phrase.Count(unread, "rule")+" that may forbid something",
				"only plain lists of words are understood; write it as a hook, or it is not in force")
		}
	}
	return nil
}

// addPrefixRule reports whether a rule could be put as hooks.
func (s *survey) addPrefixRule(from source, rule prefixRule) bool {
	decision, isKnown := map[string]string{"forbidden": "deny", "prompt": "ask"}[rule.decision]
	starts := []string{""}
	for _, choices := range rule.pattern {
		var longer []string
		for _, start := range starts {
			for _, word := range choices {
				longer = append(longer, start+word+" ")
			}
		}
		starts = longer
		if len(starts) > maxPrefixes {
			return false
		}
	}
	if !isKnown || len(rule.pattern) == 0 || len(starts) == 0 {
		return false
	}
	for _, start := range starts {
		guard := hook.Rule("Bash("+start+"*)", decision, rule.justification)
		s.addHook(from, guard.Event, guard.Matcher, handler{If: guard.If, Command: guard.Command, Args: guard.Args})
	}
	return true
}

// starlarkToken matches a comment, a string, a name, or any other character but a blank.
var starlarkToken = lazy.Regexp(`#.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\w+|\S`)

// parsePrefixRules returns the rules that are written with literals, and how many others there are.
// The language is Starlark, but these files seldom compute anything.
func parsePrefixRules(text string) (rules []prefixRule, unread int) {
	tokens := slices.DeleteFunc(starlarkToken().FindAllString(text, -1), func(token string) bool {
		return token[0] == '#'
	})
	for i, token := range tokens {
		if token != "prefix_rule" {
			continue
		}
		p := &ruleParser{tokens: tokens[i+1:]}
		rule := p.rule()
		if p.hasFailed {
			unread++
		} else {
			rules = append(rules, rule)
		}
	}
	return rules, unread
}

// A ruleParser reads the arguments of one call. After it has failed, what it returns means nothing.
type ruleParser struct {
	tokens    []string
	hasFailed bool
}

func (p *ruleParser) next() string {
	if len(p.tokens) == 0 {
		p.hasFailed = true
		return ""
	}
	token := p.tokens[0]
	p.tokens = p.tokens[1:]
	return token
}

func (p *ruleParser) sees(token string) bool { return len(p.tokens) > 0 && p.tokens[0] == token }

// each reads items between two brackets, with commas between them.
func (p *ruleParser) each(opener, closer string, item func()) {
	if p.next() != opener {
		p.hasFailed = true
	}
	for !p.hasFailed && !p.sees(closer) {
		item()
		if !p.sees(closer) && p.next() != "," {
			p.hasFailed = true
		}
	}
	p.next()
}

func (p *ruleParser) text() string {
	token := p.next()
	if len(token) < 2 || (token[0] != '"' && token[0] != '\'') {
		p.hasFailed = true
		return ""
	}
	return strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\n`, "\n").Replace(token[1 : len(token)-1])
}

// words reads a list whose items are strings, or lists of them.
func (p *ruleParser) words() (words [][]string) {
	p.each("[", "]", func() {
		var choices []string
		if p.sees("[") {
			p.each("[", "]", func() { choices = append(choices, p.text()) })
		} else {
			choices = []string{p.text()}
		}
		words = append(words, choices)
	})
	return words
}

func (p *ruleParser) rule() prefixRule {
	rule := prefixRule{decision: "allow", justification: "a rule that was imported from Codex"}
	p.each("(", ")", func() {
		name := p.next()
		if p.next() != "=" {
			p.hasFailed = true
		}
		switch name {
		case "pattern":
			rule.pattern = p.words()
		case "decision":
			rule.decision = p.text()
		case "justification":
			rule.justification = p.text()
		default:
			p.words() // examples that match, or do not
		}
	})
	return rule
}
