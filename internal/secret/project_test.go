package secret

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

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
