package secret

import (
	"slices"
	"strings"
	"unicode"
)

// Whatever is hidden is hidden everywhere, so a value counts as a secret only if ordinary text is unlikely to have it.
// How random it must look depends on how sure its name is.

const (
	// shortest is the length of the shortest value that is hidden.
	shortest = 6
	// wholeWordBelow is the length under which a value is hidden only where it is not part of a longer word.
	wholeWordBelow = 8
	// long is the length from which a value may be a secret although it is made of words and numbers.
	long = 12
)

// placeholders are the words that people write in place of a secret.
var placeholders = []string{
	"admin", "app", "change", "changeme", "default", "demo", "dev", "dummy", "example", "fake", "guest", "here", "key",
	"local", "my", "mysql", "none", "pass", "passwd", "password", "placeholder", "postgres", "redis", "replace", "root",
	"sample", "secret", "test", "testing", "todo", "token", "user", "your", "abc", "foo", "qwerty",
}

// isSecretValue judges a value whose name says that it is a credential, as DB_PASSWORD does.
func isSecretValue(value string) bool {
	if len(value) < shortest || isPath(value) || isReference(value) || isVersion(value) {
		return false
	}
	if !isPlain(value) {
		return true
	}
	pieces := piecesOf(value)
	hasDigit := strings.ContainsFunc(value, unicode.IsDigit)
	switch {
	case len(pieces) == 1:
		// People do choose hunter2 and 83920174. A word alone is too common to hide.
		return hasDigit && !isPlaceholder(value) && !isCounting(strings.TrimRight(value, "smhd"))
	case len(value) < long || isAddress(value):
		return false
	}
	const wordsInPassphrase = 3
	isPassphrase := len(pieces) >= wordsInPassphrase && !slices.ContainsFunc(pieces, isPlaceholder)
	return hasDigit || isPassphrase
}

// isRandomValue judges a value whose name only has to do with credentials, as AUTH_HOST and JWT_ALGORITHM do.
func isRandomValue(value string) bool {
	return len(value) >= long && isSecretValue(value) && !isPlain(value)
}

// isKeyLike judges a value in a file of secrets whose name says nothing. It has to look as a generated key does.
func isKeyLike(name, value string) bool {
	public := []string{"ID", "PUBLIC", "VERSION", "SHA", "HASH", "COMMIT", "REF", "DIGEST", "IMAGE", "HOST", "NAME"}
	if slices.ContainsFunc(wordsOfName(name), func(word string) bool { return slices.Contains(public, word) }) {
		return false
	}
	const shortestKey = 16
	isGenerated := func(piece string) bool {
		mixes := strings.ContainsFunc(piece, unicode.IsDigit) && strings.ContainsFunc(piece, unicode.IsLetter)
		return len(piece) >= shortestKey && mixes && !isPlainPiece(piece)
	}
	return isRandomValue(value) && slices.ContainsFunc(piecesOf(value), isGenerated)
}

// namesCredential reports whether a name ends in a word for a credential, and so says what its value is.
func namesCredential(name string) bool {
	words := wordsOfName(name)
	// These follow such a word without changing that, as in SECRET_KEY_BASE and DB_PASSWORD_PROD.
	trailing := []string{"BASE", "VALUE", "PROD", "PRODUCTION", "STAGING", "DEV", "TEST", "LIVE", "OLD", "NEW"}
	for len(words) > 1 && slices.Contains(trailing, words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	if last == "KEY" || last == "KEYS" {
		// Settings have many other keys, such as a cache's or a table's.
		others := []string{"CACHE", "SORT", "PRIMARY", "FOREIGN", "PARTITION", "ROUTING", "PROJECT", "PUBLIC"}
		return len(words) > 1 && !slices.Contains(others, words[len(words)-2])
	}
	return isCredentialWord(last) || last == "PWD" || last == "PW" || last == "SALT" || last == "PIN"
}

// wordsOfName splits DB_PASSWORD, db.password and dbPassword alike, in upper case.
func wordsOfName(name string) []string {
	var spaced strings.Builder
	afterLower := false
	for _, r := range name {
		if afterLower && unicode.IsUpper(r) {
			spaced.WriteByte(' ')
		}
		afterLower = unicode.IsLower(r)
		spaced.WriteRune(unicode.ToUpper(r))
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

// piecesOf splits a value at whatever is no letter or digit.
func piecesOf(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// isPlain reports whether a value is words and numbers, joined as in a name, a sentence or an address.
func isPlain(value string) bool {
	isOdd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_ .,:/<>", r)
	}
	isRandom := func(piece string) bool { return !isPlainPiece(piece) }
	return !strings.ContainsFunc(value, isOdd) && !slices.ContainsFunc(piecesOf(value), isRandom)
}

// isPlainPiece accepts a number, a word, a word with a number after it such as oauth2, and an amount such as 3600s.
func isPlainPiece(piece string) bool {
	const longestUnit = 3
	word := strings.TrimRightFunc(piece, unicode.IsDigit)
	unit := strings.TrimLeftFunc(piece, unicode.IsDigit)
	isAmount := unit != piece && len(unit) <= longestUnit && isWord(unit)
	return isAmount || isWord(word)
}

// isWord accepts "development", "Administrator" and "HS". A run of letters that is longer than any common word,
// or that nobody could say, is more likely to be random.
func isWord(word string) bool {
	const longestWord, mostConsonants = 15, 5
	if word == "" {
		return true
	}
	oneCase := word[1:] == strings.ToLower(word[1:]) || word == strings.ToUpper(word)
	consonants := 0
	for _, r := range strings.ToLower(word) {
		consonants++
		if r > unicode.MaxASCII || strings.ContainsRune("aeiouy", r) {
			consonants = 0
		}
		if !unicode.IsLetter(r) || consonants > mostConsonants {
			return false
		}
	}
	return oneCase && len(word) <= longestWord
}

// isWords accepts "your-key-here".
func isWords(value string) bool {
	words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("-_ ", r) })
	return !slices.ContainsFunc(words, func(word string) bool { return !isWord(word) })
}

func isPlaceholder(piece string) bool {
	return slices.Contains(placeholders, strings.ToLower(strings.TrimRightFunc(piece, unicode.IsDigit)))
}

// isCounting reports whether a value is a number that is not random: a short or round one, or one that counts up.
func isCounting(value string) bool {
	const shortestRandom = 8
	if strings.ContainsFunc(value, unicode.IsLetter) {
		return false
	}
	return len(value) < shortestRandom || isRepeated(value) || strings.HasSuffix(value, "000") ||
		strings.Contains(value, "123456")
}

// isAddress accepts localhost:3000, a web address, a host's name and a cloud's region such as ap-southeast-2.
func isAddress(plain string) bool {
	pieces := piecesOf(plain)
	isRegion := len(pieces) > 2 && len(pieces[0]) == 2 && len(pieces[len(pieces)-1]) <= 2
	return isRegion || strings.ContainsAny(plain, ":/") || strings.Count(plain, ".") > 1
}

// isReference reports whether a value says where the real one is, as ${DB_PASSWORD} and {{ vault_key }} do.
func isReference(value string) bool {
	for _, start := range []string{"${", "$(", "{{", "<%", "%(", "env(", "os.", "process.env", "ENV[", "getenv("} {
		if strings.HasPrefix(value, start) {
			return true
		}
	}
	function, arguments, _ := strings.Cut(value, "(")
	isCall := function != "" && isPlain(function) && strings.HasSuffix(strings.TrimRight(arguments, ",;"), ")")
	name, isVariable := strings.CutPrefix(value, "$")
	return isCall || (isVariable && name == strings.ToUpper(name) && isWords(name))
}

// isVersion accepts 1.2.3, ^4.0.0-beta.2 and 10.0.0.1.
func isVersion(value string) bool {
	major, rest, _ := strings.Cut(strings.TrimLeft(value, "^~<>=v "), ".")
	isNumber := major != "" && len(major) <= 4 && strings.Trim(major, "0123456789") == ""
	return isNumber && rest != "" && unicode.IsDigit(rune(rest[0])) && isPlain(rest)
}

func isPath(value string) bool {
	for _, start := range []string{"./", "../", "~/"} {
		if strings.HasPrefix(value, start) {
			return true
		}
	}
	if value[0] != '/' {
		return value[1:3] == `:\`
	}
	// One base64 key in 64 starts with a slash too, but not with a directory's name.
	top, _, nested := strings.Cut(value[1:], "/")
	return nested && len(top) > 2 && isWords(top)
}
