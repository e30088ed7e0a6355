package secret

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheUsersLoginsAreHidden(t *testing.T) {
	home := t.TempDir()
	save := func(name, content string) {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save(".git-credentials", "https://dev:Qm4xT9wz1Lp@localhost%3a8443\n")
	save(".aws/credentials", "[default]\nregion = us-east-1\naws_secret_access_key = Vb7/kk2Zr8+Yw5NcT1hGx9\n")
	save(".docker/config.json", `{"auths": {"images.test": {"auth": "ZGV2OlJ0OG1LMnBRdzd6"}}}`)
	save(".kube/config", "current-context: staging-cluster-1\nusers:\n- user:\n    token: h3Jd8Lq0Xv6Ps2Ne\n")
	redactor := new(Redactor)
	redactor.AddLogins(home, "")
	save(".config/gh/hosts.yml", "forge.test:\n    user: developer1\n    oauth_token: 5fa1c09e7b3d4428aa61\n")
	redactor.Refresh()

	for value, isSecret := range map[string]bool{
		"Qm4xT9wz1Lp": true, "Vb7/kk2Zr8+Yw5NcT1hGx9": true, "ZGV2OlJ0OG1LMnBRdzd6": true, "h3Jd8Lq0Xv6Ps2Ne": true,
		"5fa1c09e7b3d4428aa61": true, "us-east-1": false, "developer1": false, "staging-cluster-1": false,
	} {
		if got := redactor.Redact(value); (got != value) != isSecret {
			t.Errorf("%s is shown as %s", value, got)
		}
	}
}
