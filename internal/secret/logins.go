package secret

import (
	"cmp"
	"path/filepath"
)

// loginsInHome and loginsInConfig are the files in which the usual tools keep the user's logins.
var (
	loginsInHome = []string{
		".git-credentials", ".netrc", ".pgpass", ".my.cnf", ".npmrc", ".pypirc", ".vault-token", ".aws/credentials",
		".docker/config.json", ".kube/config", ".cargo/credentials.toml", ".gem/credentials",
		".terraform.d/credentials.tfrc.json",
	}
	loginsInConfig = []string{"git/credentials", "gh/hosts.yml", "glab-cli/config.yml", "hub"}
)

// AddLogins hides the credentials that the usual tools keep below the user's home. No program in the sandbox can read
// those, but one that runs outside may print them. configHome is XDG_CONFIG_HOME, which may be empty.
func (r *Redactor) AddLogins(home, configHome string) {
	search := &r.search
	search.mu.Lock()
	defer search.mu.Unlock()
	if home == "" || search.logins != nil {
		return
	}
	for _, name := range loginsInHome {
		search.logins = append(search.logins, &settingsFile{path: filepath.Join(home, name)})
	}
	configHome = cmp.Or(configHome, filepath.Join(home, ".config"))
	for _, name := range loginsInConfig {
		search.logins = append(search.logins, &settingsFile{path: filepath.Join(configHome, name)})
	}
	for _, file := range search.logins {
		r.addIfChanged(file)
	}
}
