package registry

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/state"
)

func (r *reader) gradleHome() string { return r.setting("GRADLE_USER_HOME", r.home(".gradle")) }

// propertyPattern matches a line of a Java properties file: a name, what separates it, and a value.
var propertyPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*((?:[^\s=:\\#!]|\\.)(?:[^\s=:\\]|\\.)*)\s*[=:]?\s*(.*?)\s*$`)
})

var continuation = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)((?:^|[^\\])(?:\\\\)*)\\\r?\n[ \t]*`)
})

// parseProperties returns each property with its escapes as they are written.
func parseProperties(text string) []setting {
	if text == "" {
		return nil
	}
	var settings []setting
	for line := range strings.Lines(continuation().ReplaceAllString(text, "$1")) {
		if match := propertyPattern().FindStringSubmatch(strings.TrimRight(line, "\r\n")); match != nil {
			settings = append(settings, setting{name: match[1], value: match[2]})
		}
	}
	return settings
}

// gradleProperties returns the user's properties, from their file and their variables.
func (r *reader) gradleProperties() map[string]string {
	unescape := strings.NewReplacer(`\\`, `\`, `\`, "")
	properties := map[string]string{}
	for _, s := range parseProperties(r.read(filepath.Join(r.gradleHome(), "gradle.properties"))) {
		properties[s.name] = unescape.Replace(s.value)
	}
	for _, variable := range r.Names {
		if name, ok := strings.CutPrefix(variable, "ORG_GRADLE_PROJECT_"); ok {
			r.need(variable)
			properties[name] = cmp.Or(properties[name], r.Getenv(variable))
		}
	}
	return properties
}

// gradle finds repositories among the user's properties, by names such as nexusUrl, nexusUser and nexusPassword,
// and in their init scripts.
func (r *reader) gradle() {
	properties := r.gradleProperties()
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		lower := strings.ToLower(name)
		isRepository := phrase.Mentions(lower, "repo", "maven", "nexus", "artifactory", "mirror")
		if !strings.HasSuffix(lower, "url") || !isRepository {
			continue
		}
		stem := strings.TrimSuffix(strings.TrimSuffix(lower, "url"), "context")
		isRelated := func(other string) bool { return strings.HasPrefix(strings.ToLower(other), stem) }
		r.addMaven(properties[name], "Gradle's properties", gradleCredential(properties, isRelated))
	}
	for _, file := range GradleScripts(r.gradleHome()) {
		r.addGradleRepositories(r.read(file), r.short(file), properties)
	}
}

// GradleScripts lists the init scripts in a directory of Gradle's.
func GradleScripts(home string) []string {
	return slices.Concat(state.Glob(home, "init.gradle*"), state.Glob(home, "init.d/*.gradle*"))
}

// gradleCredential makes a credential of the related properties, or returns nil if none is a secret.
func gradleCredential(properties map[string]string, isRelated func(name string) bool) *credential {
	var user, password, source string
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		switch {
		case !isRelated(name):
		case phrase.Mentions(strings.ToLower(name), "user", "login"):
			user = cmp.Or(user, properties[name])
		case isSecretName(name) && password == "":
			password = properties[name]
			source = "Gradle's property " + name
		}
	}
	if password == "" {
		return nil
	}
	return basic(source, user, password)
}

var (
	repositoryStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bmaven\s*[({]`) })
	scriptWord      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\w.]+`) })
)

// addGradleRepositories finds each maven {…} of a script that has its address written out. A script is a program,
// so this goes by the properties that the block mentions, or that Gradle derives from its name.
func (r *reader) addGradleRepositories(script, source string, properties map[string]string) {
	if script == "" {
		return
	}
	for _, block := range repositoryStart().Split(script, -1)[1:] {
		block = untilClosed(block)
		mentioned := map[string]string{}
		for _, word := range scriptWord().FindAllString(block, -1) {
			for _, name := range []string{word, word + "Username", word + "Password"} {
				if value := properties[name]; value != "" {
					mentioned[name] = value
				}
			}
		}
		found := gradleCredential(mentioned, func(string) bool { return true })
		r.addMaven(addressPattern().FindString(block), source, found)
	}
}

// untilClosed returns a text as far as the first closing brace that has no opening one.
func untilClosed(text string) string {
	depth := 0
	for i, c := range text {
		switch {
		case c == '{':
			depth++
		case c == '}' && depth == 0:
			return text[:i]
		case c == '}':
			depth--
		}
	}
	return text
}

func (r *reader) projectsGradle(dir string) {
	for _, file := range state.Glob(dir, "*.gradle*") {
		if script := r.ReadAny(file); script != "" {
			r.addGradleRepositories(script, "", r.gradleProperties())
		}
	}
}

// GradleProperties returns a gradle.properties without its credentials, its comments, and the settings
// of the user's own proxy and trust store. A build may need a property to be there, so a secret leaves [Placeholder].
func GradleProperties(text string, guess Guess) string {
	var out strings.Builder
	for _, s := range parseProperties(text) {
		isNetwork := strings.HasPrefix(s.name, "systemProp.") && isNetworkProperty(s.name)
		// A build that finds any of these sets out to sign, and would fail without the key.
		if isNetwork || strings.HasPrefix(s.name, "signing") {
			continue
		}
		words := []string{guess.withoutSecret(s.name, s.value)}
		if s.name == "org.gradle.jvmargs" {
			words = slices.DeleteFunc(strings.Fields(s.value), func(word string) bool {
				name, value, _ := strings.Cut(word, "=")
				return isNetworkProperty(name) || guess.withoutSecret(name, value) != value
			})
		}
		out.WriteString(s.name + "=" + strings.Join(words, " ") + "\n")
	}
	return out.String()
}

var (
	scriptComment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\s*(/\*(?s:.*?)\*/|//.*)`) })
	// scriptText matches a string, with the word that it is given to, as in password = "…" or password("…").
	scriptText = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(\w*)(["']?\s*[=:(,]?\s*)("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')`)
	})
)

// GradleScript returns an init script without its comments and the credentials that are written out in it.
func GradleScript(text string, guess Guess) string {
	text = scriptComment().ReplaceAllString(text, "")
	lastValue := "" // of the string before, which in ("password", "…") is the name of this one
	return scriptText().ReplaceAllStringFunc(text, func(whole string) string {
		match := scriptText().FindStringSubmatch(whole)
		name := match[1]
		quote := match[3][:1]
		value := unquote(match[3])
		if name == "value" || (name == "" && strings.ContainsAny(match[2], ",:=")) {
			name = cmp.Or(strings.Replace(name, "value", "headerValue", 1), lastValue)
		}
		lastValue = value
		return match[1] + match[2] + quote + guess.withoutSecret(name, value) + quote
	})
}

// isNetworkProperty reports whether one of Java's properties sets a proxy, or what TLS trusts.
func isNetworkProperty(name string) bool {
	return phrase.Mentions(strings.ToLower(name), "proxy", ".ssl.")
}
