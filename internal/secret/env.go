package secret

import (
	"os"
	"slices"
	"strings"
	"sync"
)

// An Env is the environment that the process started with, credentials included.
// It is safe for concurrent use.
type Env struct {
	redactor Redactor
	own      bool // whether it is the process's, to be wiped

	mu   sync.Mutex
	vars []variable
}

type variable struct {
	name     string
	value    Value
	withheld bool
}

// WipeProcess removes the credentials from the process's own environment: now, and whenever Key
// finds another. It is only for a program that owns its process.
func (e *Env) WipeProcess() {
	names := e.Withheld(nil)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.own = true
	wipe(names)
}

// NewEnv makes an Env of KEY=value pairs, and leaves the process alone.
func NewEnv(pairs []string) *Env {
	e := &Env{}
	for _, pair := range pairs {
		// Windows has names that start with "=".
		at := strings.IndexByte(pair[min(1, len(pair)):], '=') + 1
		if at == 0 {
			continue
		}
		name, value := pair[:at], pair[at+1:]
		v := variable{name: name, value: New(value), withheld: IsCredential(name, value)}
		if v.withheld {
			e.redactor.addVariable(name, value)
		}
		e.vars = append(e.vars, v)
	}
	return e
}

// Get returns a setting, such as an address, even if children do not get it.
func (e *Env) Get(name string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	if v := e.find(name); v != nil {
		return v.value.Reveal()
	}
	return ""
}

// Key returns the key in a variable. Whatever its name, the variable is from
// then on wiped, withheld from children and redacted.
func (e *Env) Key(name string) Value {
	e.mu.Lock()
	defer e.mu.Unlock()
	v := e.find(name)
	if v == nil {
		return Value{}
	}
	if !v.withheld && e.own {
		wipe([]string{name})
	}
	v.withheld = true
	// A key pasted into a file often brings a line ending with it.
	key := strings.TrimSpace(v.value.Reveal())
	e.redactor.Add(name, key)
	return New(key)
}

func (e *Env) find(name string) *variable {
	if i := slices.IndexFunc(e.vars, func(v variable) bool { return v.name == name }); i >= 0 {
		return &e.vars[i]
	}
	return nil
}

// Child returns the KEY=value pairs that programs get: all but the credentials,
// of which pass names the exceptions.
func (e *Env) Child(pass []string) []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	pairs := make([]string, 0, len(e.vars))
	for _, v := range e.vars {
		if !v.withheld || slices.Contains(pass, v.name) {
			pairs = append(pairs, v.name+"="+v.value.Reveal())
		}
	}
	return pairs
}

// Whole returns every KEY=value pair, credentials included.
func (e *Env) Whole() []string { return e.Child(e.Withheld(nil)) }

// Services returns, by name, the variables that Child leaves out and that lead to a service such as a database.
// A project's tests often need those, and hardly ever a key to anything else.
func (e *Env) Services(pass []string) map[string]string {
	services := map[string]string{}
	for _, name := range e.Withheld(pass) {
		if value := e.Get(name); isService(name, value) {
			services[name] = value
		}
	}
	return services
}

// Withheld names the variables that Child leaves out.
func (e *Env) Withheld(pass []string) []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	var names []string
	for _, v := range e.vars {
		if v.withheld && !slices.Contains(pass, v.name) {
			names = append(names, v.name)
		}
	}
	return names
}

// Redactor knows every credential in the environment, passed on or not.
func (e *Env) Redactor() *Redactor { return &e.redactor }

// credentialWords end a word of a credential's name, as in NPM_TOKEN or PGPASSWORD.
var credentialWords = []string{
	"TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE",
	"APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY", "CREDENTIAL", "CREDENTIALS",
}

// shortWords count only alone: KEY but not MONKEY, PASS but not BYPASS.
var shortWords = []string{"KEY", "KEYS", "PASS", "PAT", "AUTH", "AUTHORIZATION", "COOKIE", "DSN", "JWT", "WEBHOOK"}

// IsCredential guesses from a variable's name and value whether it is one.
func IsCredential(name, value string) bool {
	if value == "" {
		return false
	}
	if urlPassword(value) != "" || len(findShapes(nil, value)) > 0 {
		return true
	}
	name = strings.ToUpper(name)
	// Git refuses to start if GIT_CONFIG_COUNT promises a name that is missing.
	if strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return false
	}
	if isBundlerLogin(name) {
		return true
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return r < 'A' || r > 'Z' })
	return strings.HasSuffix(name, "_PWD") || slices.ContainsFunc(words, isCredentialWord)
}

// isBundlerLogin recognises a variable that is named after a host, as BUNDLE_GEMS__EXAMPLE__ORG is.
func isBundlerLogin(name string) bool {
	setting, isBundlers := strings.CutPrefix(name, "BUNDLE_")
	group, _, hasDot := strings.Cut(setting, "__")
	isOption := slices.Contains([]string{"BUILD", "LOCAL", "GEM", "MIRROR", "PATH", "GITHUB"}, group)
	return isBundlers && hasDot && (!isOption || setting == "GITHUB__COM")
}

func isCredentialWord(word string) bool {
	endsWord := func(end string) bool { return strings.HasSuffix(word, end) }
	return slices.Contains(shortWords, word) || slices.ContainsFunc(credentialWords, endsWord)
}

// urlPassword finds the password in a value such as postgres://me:password@host/db.
func urlPassword(value string) string {
	for {
		_, rest, ok := strings.Cut(value, "://")
		if !ok {
			return ""
		}
		authority := rest
		if end := strings.IndexAny(rest, "/ ,"); end >= 0 {
			authority = rest[:end]
		}
		if at := strings.LastIndexByte(authority, '@'); at >= 0 {
			if _, password, _ := strings.Cut(authority[:at], ":"); password != "" {
				return password
			}
		}
		value = rest
	}
}

func wipe(names []string) {
	names = slices.DeleteFunc(names, isProxy)
	for _, name := range names {
		os.Unsetenv(name)
	}
	if len(names) > 0 {
		wipeBlock(names)
	}
}

// isProxy picks the variables that net/http reads for itself, password and all.
func isProxy(name string) bool {
	return strings.EqualFold(name, "HTTP_PROXY") || strings.EqualFold(name, "HTTPS_PROXY")
}

// serviceWords are parts of the names of variables that lead to a database, a queue or the like.
var serviceWords = []string{
	"DB", "DATABASE", "SQL", "PG", "PGPASSWORD", "POSTGRES", "POSTGRESQL", "MYSQL", "MARIADB", "MSSQL",
	"MONGO", "MONGODB", "REDIS", "VALKEY", "ELASTICSEARCH", "OPENSEARCH", "CLICKHOUSE", "NEO4J", "MINIO",
	"AMQP", "RABBITMQ", "BROKER",
}

func isService(name, value string) bool {
	isOtherThanWeb := urlPassword(value) != "" && !strings.Contains(value, "http") && !strings.HasPrefix(value, "socks")
	isServiceWord := func(word string) bool { return slices.Contains(serviceWords, word) }
	return isOtherThanWeb || slices.ContainsFunc(strings.Split(strings.ToUpper(name), "_"), isServiceWord)
}
