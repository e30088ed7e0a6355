package rules

import (
	"go/build"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/grant"
)

// BenchmarkRules has Go's own sources for a project, and a typical list of rules.
func BenchmarkRules(b *testing.B) {
	project := grant.RealPath(filepath.Join(build.Default.GOROOT, "src"))
	o := Options{Home: b.TempDir(), Project: project, Dir: project, Trees: []string{project}}
	o.Readable = func(path string) bool { return grant.Within(path, project) }
	deny := strings.Fields("Read(./.env) Read(./.env.*) Read(./secrets/**) Read(**/*.pem) Read(**/*.key) " +
		"Read(**/*secret*) Edit(**/*.lock) Read(**/credentials*) Read(~/.ssh/**) Read(~/.aws/**)")
	set, err := New(settingsOf(o, deny, nil), o)
	if err != nil {
		b.Fatal(err)
	}
	b.Run("Search", func(b *testing.B) {
		for b.Loop() {
			New(settingsOf(o, deny, nil), o)
		}
	})
	b.Run("Refresh", func(b *testing.B) {
		for b.Loop() {
			set.Refresh()
		}
	})
	b.Run("Decide", func(b *testing.B) {
		request := grant.Request{Kind: grant.Read, Target: filepath.Join(project, "cmd/go/internal/work/exec.go")}
		for b.Loop() {
			set.Decide(request)
		}
	})
}
