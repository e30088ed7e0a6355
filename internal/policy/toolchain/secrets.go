package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/exarch-go/exarch/internal/lazy"
	"github.com/exarch-go/exarch/internal/phrase"
	"github.com/exarch-go/exarch/internal/secret"
)

// suspectWords are in the name of every setting that is a credential. Few lines have one, and only those are parsed.
var suspectWords = []string{
	"token", "pass", "secret", "auth", "key", "credential", "pwd", "cookie", "jwt", "dsn", "webhook", "_pat", "bundle_",
}

// settingName matches a name and what leads to its value in any format. Yarn 1 has only a space between them.
var settingName = lazy.Regexp(`([\w.-]+)["'\]]*[ \t]*(?:=>?|:)|(?i:(\w*(?:token|password|_auth))"?[ \t]+["'])`)

// plainValue matches what switches a rule on or off, stands for a variable, or says where a dependency is from.
var plainValue = lazy.Regexp(`(?i)^(true|false|on|off|yes|no|warn|warning|error|allow|deny|none|null|\d{1,3}|` +
	`enable|disable|path|version|workspace|git|` +
	`\$\{\w+(:?-)?|[~^>=]*\d+\.[\d.x]+|\*|(cargo|workspace):[a-z*^~-]+|)$`)

// holdsSecret reports whether a file of settings, in any format, has a credential in it.
// It knows that a linter has rules with names such as sort-keys and no-hardcoded-password.
func holdsSecret(text string) bool {
	if withoutUser(text) != text || secret.IsCredential("", text) {
		return true
	}
	end := 0
	for line := range strings.Lines(text) {
		start := end
		end += len(line)
		if !phrase.Mentions(strings.ToLower(line), suspectWords...) {
			continue
		}
		for _, match := range settingName().FindAllStringIndex(line, -1) {
			name := strings.TrimRight(line[match[0]:match[1]], "\"'] \t=>:")
			value := firstValue(text[start+match[1]:])
			if !plainValue().MatchString(value) && isCredential(name+"="+value) {
				return true
			}
		}
	}
	return false
}

// firstValue returns the first word of the value that a text starts with. It may be in a list, or on the next line.
func firstValue(text string) string {
	text = strings.TrimLeft(text, " \t")
	isEmptyText := strings.HasPrefix(text, `""`) && !strings.HasPrefix(text, `"""`)
	_, nextLine, _ := strings.Cut(text, "\n")
	endsHere := strings.HasPrefix(strings.TrimLeft(text, "\r"), "\n") && strings.TrimLeft(nextLine, " \t") == nextLine
	if isEmptyText || endsHere {
		return ""
	}
	text = strings.TrimLeft(text, " \t\r\n\"'|>-[{")
	if end := strings.IndexAny(text, " \t\r\n\"',;]}"); end >= 0 {
		return text[:end]
	}
	return text
}

// secretsIn lists the files with credentials at the top of a directory that is another project, or may be.
func secretsIn(dir string) (files []string) {
	withLogins := []string{".npmrc", ".yarnrc", ".yarnrc.yml", ".pypirc", ".envrc", ".git"}
	for _, name := range namesIn(dir) {
		file := filepath.Join(dir, name)
		if name == ".git" {
			file = filepath.Join(file, "config")
		}
		isExample := phrase.Mentions(name, "example", "sample", "template")
		isDotenv := name == ".env" || (strings.HasPrefix(name, ".env.") && !isExample)
		if !isDotenv && name != ".netrc" && !slices.Contains(withLogins, name) {
			continue
		}
		info, err := os.Lstat(file)
		isFile := err == nil && info.Mode().IsRegular()
		if isFile && (!slices.Contains(withLogins, name) || holdsSecret(readSmall(file))) {
			files = append(files, file)
		}
	}
	return files
}

// Secrets lists the files to keep out of some directories that are granted for their code.
func Secrets(dirs []string) (files []string) {
	for _, dir := range dirs {
		files = append(files, secretsIn(dir)...)
	}
	return files
}
