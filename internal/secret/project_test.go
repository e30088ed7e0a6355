package secret

import (
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/filestamp"
)

// Each rewrite keeps the file's size, inode and time of modification, and most share a tick with the one before.
func TestRefreshSeesEveryRewrite(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, ".env")
	longAgo := time.Unix(1_000_000_000, 0)
	redactor := new(Redactor)
	redactor.AddProject(t.Context(), dir, dir)

	for i := range 50 {
		if i%10 == 9 {
			time.Sleep(filestamp.At(path).Tick()) // so that the file's stamp is kept
			redactor.Refresh()
		}
		value := fmt.Sprintf("kq7Zp2Lx9Vw4Rt%02dMn", i)
		if err := os.WriteFile(path, []byte("API_KEY="+value+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, longAgo, longAgo); err != nil {
			t.Fatal(err)
		}
		redactor.Refresh()
		if strings.Contains(redactor.Redact(value), value) {
			t.Fatalf("rewrite %d was missed", i)
		}
	}
}

func TestWhichFilesOfAProjectAreSearched(t *testing.T) {
	searched := []string{
		".env.local", "config/secrets.yaml", "config/database.yml", "api/settings_local.py", ".streamlit/secrets.toml",
		"a/b/c/src/main/resources/application-local.properties", "secrets/db.txt", "infra/prod.tfvars", "excluded.ini",
		"build/.env", "credentials.json",
	}
	passedOver := []string{
		".env.example", "config/secrets.sample.yaml", "config/tracked.yml", "build/made.json", "node_modules/a/.env",
		"secrets.py", "package-lock.json",
	}
	dir := grant.RealPath(t.TempDir())
	files := map[string]string{
		".gitignore":        "database.yml\n*-local.*\n/secrets/\nbuild/\npackage-lock.json\n",
		"api/.gitignore":    "settings_local.py\n",
		".git/info/exclude": "excluded.ini\n",
	}
	valueIn := func(name string) string { return fmt.Sprintf("Xk9#%08x", crc32.ChecksumIEEE([]byte(name))) }
	for _, name := range slices.Concat(searched, passedOver) {
		files[name] = "password = '" + valueIn(name) + "'\n"
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		os.MkdirAll(filepath.Dir(path), 0o755)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}

	var r Redactor
	r.AddProject(t.Context(), dir, dir)
	for _, name := range slices.Concat(searched, passedOver) {
		if isHidden := r.Redact(valueIn(name)) != valueIn(name); isHidden != slices.Contains(searched, name) {
			t.Errorf("%s: hidden is %t", name, isHidden)
		}
	}
}
