//go:build linux && (amd64 || arm64)

package container

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/warden"
)

func TestMain(m *testing.M) {
	warden.Main()
	os.Exit(m.Run())
}

// The runtime here is a script that ends as a container would whose first process had met the error.
func TestAppArmorIsKnownAcrossTheContainer(t *testing.T) {
	for cause, want := range map[error]bool{
		fmt.Errorf("no namespaces: %w", warden.ErrAppArmor): true,
		errors.New("a complaint that mentions AppArmor"):    false,
	} {
		script := filepath.Join(t.TempDir(), "docker")
		source := fmt.Sprintf("#!/bin/sh\n[ $1 = run ] || exit 0\necho '%v' >&2\nexit %d\n", cause, statusOf(cause))
		if err := os.WriteFile(script, []byte(source), 0o700); err != nil {
			t.Fatal(err)
		}
		reach := sandbox.Reach{Regions: grant.Regions{{Path: "/"}}, Dir: "/", Temp: os.TempDir()}
		backend := Start(Options{
			Settings: sandbox.Settings{Runtime: script, Image: "any"},
			Reach:    func() (sandbox.Reach, error) { return reach, nil },
		})
		_, err := backend.Level()
		backend.Close()
		if err == nil || !strings.Contains(err.Error(), cause.Error()) || errors.Is(err, warden.ErrAppArmor) != want {
			t.Errorf("%q arrived as %v", cause, err)
		}
	}
}
