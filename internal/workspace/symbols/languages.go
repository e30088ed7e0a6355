package symbols

import (
	"path"
	"strings"
)

// A language is what sets one apart, for the little that is read of it.
type language struct {
	// keywords are followed by the name that they define, and give its kind.
	keywords map[string]string

	indented bool // nesting shows in the indentation, and # starts a comment
	// bareFunctions have no keyword: a name, a list in brackets, and a body.
	bareFunctions bool
	// script is JavaScript: it has regular expressions, and lines end statements.
	script bool
	// preprocessed has lines that start with #.
	preprocessed bool
	heredocs     bool
}

// A rule that only one language has is not a field: the code compares with these.
var (
	golang = &language{}
	python = &language{indented: true, keywords: map[string]string{"def": "function", "class": "class"}}
	ruby   = &language{
		indented: true,
		heredocs: true,
		keywords: map[string]string{"def": "function", "class": "class", "module": "module"},
	}
	rust = &language{
		keywords: map[string]string{
			"fn":          "function",
			"struct":      "struct",
			"enum":        "enum",
			"union":       "union",
			"trait":       "trait",
			"type":        "type",
			"mod":         "module",
			"const":       "const",
			"static":      "var",
			"macro_rules": "macro",
		},
	}
	script = &language{
		bareFunctions: true,
		script:        true,
		keywords: map[string]string{
			"function":  "function",
			"class":     "class",
			"interface": "interface",
			"type":      "type",
			"enum":      "enum",
			"namespace": "module",
			"const":     "const",
			"let":       "var",
			"var":       "var",
		},
	}
	java = &language{
		bareFunctions: true,
		keywords:      map[string]string{"class": "class", "interface": "interface", "enum": "enum", "record": "class"},
	}
	cpp = &language{
		bareFunctions: true,
		preprocessed:  true,
		keywords: map[string]string{
			"class":     "class",
			"struct":    "struct",
			"enum":      "enum",
			"union":     "union",
			"namespace": "module",
			"using":     "type",
		},
	}
	csharp = &language{
		bareFunctions: true,
		preprocessed:  true,
		keywords: map[string]string{
			"class":     "class",
			"struct":    "struct",
			"enum":      "enum",
			"interface": "interface",
			"record":    "class",
			"namespace": "module",
		},
	}
)

func languageOf(name string) *language {
	switch strings.TrimPrefix(path.Ext(name), ".") {
	case "go":
		return golang
	case "py", "pyi":
		return python
	case "rb", "rake":
		return ruby
	case "rs":
		return rust
	case "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts":
		return script
	case "java":
		return java
	case "c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx":
		return cpp
	case "cs":
		return csharp
	}
	return nil
}
