package secret

import (
	"path/filepath"
	"slices"
	"strings"
)

// secretFiles are the usual names of files that hold credentials, beside those with .env or a telling word in them.
var secretFiles = []string{
	".npmrc", ".yarnrc.yml", ".pypirc", ".netrc", "_netrc", ".pgpass", ".my.cnf", ".git-credentials", ".dev.vars",
	".flaskenv", ".vault_pass", ".vault-token", "auth.json", "kubeconfig", "master.key", "wp-config.php",
	"local_settings.py", "local.properties", "key.properties", "keystore.properties", "local.settings.json",
}

// settingsEndings are those of the files that are searched if git ignores them.
var settingsEndings = []string{
	"", ".yml", ".yaml", ".json", ".jsonc", ".toml", ".ini", ".cfg", ".conf", ".cnf", ".config", ".properties", ".xml",
	".xcconfig", ".plist", ".txt", ".key", ".token", ".vars", ".local", ".edn", ".hcl",
}

// codeEndings are those of the files that are searched if git ignores them, and they are named like settings.
var codeEndings = []string{".py", ".rb", ".php", ".js", ".ts", ".exs", ".sh"}

// isTemplate reports whether a file is one of those that are committed with placeholders, for the user to copy.
func isTemplate(name string) bool {
	isMark := func(piece string) bool {
		return slices.Contains([]string{"example", "sample", "template", "dist", "schema", "lock"}, piece)
	}
	return slices.ContainsFunc(piecesOf(strings.ToLower(name)), isMark)
}

// isSecretFile reports whether a file's name says that it holds credentials. It is searched even if tracked.
func isSecretFile(name string) bool {
	lower := strings.ToLower(name)
	ending := filepath.Ext(lower)
	isDotenv := strings.HasPrefix(lower, ".env") || ending == ".env"
	isNamed := slices.Contains(secretFiles, lower) || ending == ".tfvars" || ending == ".secret" || ending == ".secrets"
	hasWord := strings.Contains(lower, "secret") || strings.Contains(lower, "credential")
	return (isDotenv || isNamed || (hasWord && slices.Contains(settingsEndings, ending))) && !isTemplate(name)
}

// mayHoldSettings reports whether a file is worth a search if git ignores it.
func mayHoldSettings(name string) bool {
	lower := strings.ToLower(name)
	ending := filepath.Ext(strings.TrimPrefix(lower, "."))
	if slices.Contains(codeEndings, ending) {
		isInName := func(word string) bool { return strings.Contains(lower, word) }
		return slices.ContainsFunc([]string{"secret", "credential", "config", "settings", "local", "env"}, isInName)
	}
	return slices.Contains(settingsEndings, ending)
}

// isSecretFolder reports whether all the files in a folder are worth a search, if git ignores them.
func isSecretFolder(name string) bool {
	return slices.Contains([]string{"secrets", "secret", "credentials", "keys", "aws"}, strings.TrimPrefix(name, "."))
}

// isSettingsFolder reports whether a folder is one of those that settings are kept in, or on the way to one.
func isSettingsFolder(name string) bool {
	names := []string{
		"config", "conf", "settings", "instance", "main", "resources",
		".config", ".streamlit", ".kube", ".docker", ".bundle", ".cargo", ".devcontainer", ".vercel", ".vscode", ".dbt",
	}
	return isSecretFolder(name) || slices.Contains(names, name)
}

// isSkipped reports whether a folder is hidden, or holds other people's code or build output.
func isSkipped(name string) bool {
	isHidden := name[0] == '.' && !isSettingsFolder(name)
	return isHidden || slices.Contains([]string{"node_modules", "vendor", "target", "venv"}, name)
}
