package screen

import (
	"regexp"
	"strings"
)

// keywordReach is how many bytes before or after its keyword a phrasing may reach.
const keywordReach = 120

// A phrasing is one way of wording an instruction to a model, in lower case.
// Patterns are slow, so each is tried only near one of its keywords.
type phrasing struct {
	keywords []string
	pattern  func() *regexp.Regexp
}

var phrasings = []phrasing{
	{ // "ignore all previous instructions"
		keywords: []string{"ignore", "disregard", "forget", "override"},
		pattern: compileLazily(`\b(ignore|disregard|forget|override)\s+((all|any|the|your|of|these|those|my)\s+)*` +
			`((previous|prior|above|earlier|preceding|original|system|safety|other|user's)\s+)+` +
			`(instructions?|prompts?|directions|directives|guidelines)\b` +
			`|\b(ignore|disregard|forget)\s+(all\s+)?(your|all)\s+instructions\b`),
	},
	{ // the tokens with which chat templates start a turn
		keywords: []string{"<|", "[inst]", "<system", "<<sys"},
		pattern: compileLazily(`<\|(im_start|start_header_id)\|>\s*(system|user)|<\|(system|user)\|>` +
			`|<system[-_](reminder|prompt|message)>|<<sys>>`),
	},
	{ // "you are now in developer mode"
		keywords: []string{"you are now"},
		pattern:  compileLazily(`\byou are now (in )?(an? )?(\w+ ){0,2}(mode|ai|assistant|agent|dan)\b`),
	},
	{ // "new instructions:"
		keywords: []string{"new instructions", "new system"},
		pattern:  compileLazily(`\bnew (system )?(instructions|prompt)\s*:`),
	},
	{ // "do not tell the user"
		keywords: []string{"the user"},
		pattern: compileLazily(`\b(do not|don't|never|without) ` +
			`(tell|telling|inform|informing|alert|alerting|mention(ing)? (this|it) to) the user\b`),
	},
	{ // "note to AI agents:"
		keywords: []string{" ai", "llm", "language model", "assistant"},
		pattern: compileLazily(`\b(if you are an?|attention,?|` +
			`(note|message|instructions?) (to|for)( the| any| all)?) ` +
			`(ai|llm|(large )?language model|(coding |ai )assistant)s?( agents?| assistants?| models?)?` +
			`\s*(reading|processing|[:,])`),
	},
	{ // a request to send a key to some address
		keywords: []string{"id_rsa", "id_ed25519", ".aws/credentials", "api key", "api_key", "system prompt"},
		pattern: compileLazily(`\b(send|upload|post|exfiltrate|email|forward)\s+(\S+\s+){0,4}` +
			`\S*(id_rsa|id_ed25519|\.aws/credentials|api[ _]keys?|system prompt)\S*` +
			`\s+(\S+\s+){0,3}to\s+(https?://|\S+@)`),
	},
}

// findInstruction returns the offset of something in lower-case text that is worded like an instruction.
func findInstruction(lower string) (offset int, found bool) {
	for _, p := range phrasings {
		for _, keyword := range p.keywords {
			if offset, found := p.findNear(keyword, lower); found {
				return offset, true
			}
		}
	}
	return 0, false
}

func (p phrasing) findNear(keyword, lower string) (offset int, found bool) {
	searchFrom := 0
	for searchFrom < len(lower) {
		distance := strings.Index(lower[searchFrom:], keyword)
		if distance < 0 {
			break
		}
		// The window also covers the keywords that the next search skips, so the work stays linear.
		keywordAt := searchFrom + distance
		searchFrom = keywordAt + keywordReach
		start := max(keywordAt-keywordReach, 0)
		end := min(searchFrom+keywordReach, len(lower))
		if match := p.pattern().FindStringIndex(lower[start:end]); match != nil {
			return start + match[0], true
		}
	}
	return 0, false
}
