package mcp

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/exarch-go/exarch/internal/config"
	"github.com/exarch-go/exarch/internal/secret"
	"github.com/exarch-go/exarch/internal/state"
)

// The file's name and bytes are version 1's, and never change.
func TestASignInOfVersion1Opens(t *testing.T) {
	stateDir := t.TempDir()
	os.Mkdir(filepath.Join(stateDir, "mcp"), 0o700)
	const stored = `{"version":1,"client":{"ClientID":"id","ClientSecret":"",` +
		`"Endpoint":{"AuthURL":"https://a.example/in","TokenURL":"https://a.example/token","AuthStyle":1},` +
		`"Scopes":["read"]},"token":{"access_token":"access","token_type":"Bearer","refresh_token":"refresh",` +
		`"expiry":"2027-01-01T00:00:00Z"},"wanted":["write"]}`
	os.WriteFile(filepath.Join(stateDir, "mcp", "docs-42c16f3bfd38746a.json"), []byte(stored), 0o600)
	servers := New(Options{Dirs: state.Dirs{State: stateDir}, Env: secret.NewEnv(nil)})
	l, err := servers.loginFile(config.Server{Name: "docs", URL: "https://a.example/mcp"}).read()
	if err != nil || l.Client.ClientID != "id" || l.Client.Endpoint.TokenURL != "https://a.example/token" {
		t.Fatalf("%+v, %v", l, err)
	}
	if l.Token.RefreshToken != "refresh" || len(l.Wanted) != 1 {
		t.Errorf("%+v", l)
	}
}
