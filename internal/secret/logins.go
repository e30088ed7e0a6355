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

// Logins lists those files, which need not exist. configHome is XDG_CONFIG_HOME, which may be empty.
func Logins(home, configHome string) (paths []string) {
	for _, name := range loginsInHome {
		paths = append(paths, filepath.Join(home, name))
	}
	for _, name := range loginsInConfig {
		paths = append(paths, filepath.Join(cmp.Or(configHome, filepath.Join(home, ".config")), name))
	}
	return paths
}

// AddLogins hides the credentials that the usual tools keep below the user's home. No program in the sandbox can read
// those, but one that runs outside may print them.
func (r *Redactor) AddLogins(home, configHome string) {
	search := &r.search
	search.mu.Lock()
	defer search.mu.Unlock()
	if home == "" || search.logins != nil {
		return
	}
	for _, path := range Logins(home, configHome) {
		search.logins = append(search.logins, &settingsFile{path: path})
	}
	for _, file := range search.logins {
		r.addIfChanged(file)
	}
}
