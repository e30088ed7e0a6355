package login

import (
	"os"
	"testing"

	"github.com/exarch-go/exarch/internal/secret"
)

// These bytes are version 1's, and never change.
func TestASignInOfVersion1Opens(t *testing.T) {
	store := &Store{Dir: t.TempDir()}
	const stored = `{"version":1,"host_id":"host",` +
		`"accounts":[{"provider":"chatgpt","name":"work","active":true,"place":"file",` +
		`"issuer":"stored","client_id":"id","subject":"me","plan":true}],` +
		`"secrets":{"chatgpt/work":` +
		`"{\"access\":\"access\",\"refresh\":\"refresh\",\"expires\":\"2999-01-01T00:00:00Z\"}"}}`
	os.WriteFile(store.Path(), []byte(stored), 0o600)
	accounts, err := store.Accounts()
	want := Account{
		Provider: ChatGPT,
		Name:     "work",
		Active:   true,
		Place:    InFile,
		Issuer:   "stored",
		ClientID: "id",
		Subject:  "me",
		Plan:     true,
	}
	if err != nil || len(accounts) != 1 || *accounts[0] != want {
		t.Fatal(accounts, err)
	}
	token, err := store.AccessToken(accounts[0])(t.Context(), secret.Value{})
	if err != nil || token.Reveal() != "access" {
		t.Error(err)
	}
}
