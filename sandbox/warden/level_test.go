//go:build linux && (amd64 || arm64)

package warden

import (
	"errors"
	"testing"
)

func TestOnlyAppArmorIsTakenForAppArmor(t *testing.T) {
	for setting, want := range map[string]bool{"1": true, "0": false, "": false} {
		err := whyNoNamespaces(func(path string) string {
			if path == "/proc/sys/kernel/apparmor_restrict_unprivileged_userns" {
				return setting
			}
			return ""
		})
		if err == nil || errors.Is(err, ErrAppArmor) != want {
			t.Errorf("with the setting at %q: %v", setting, err)
		}
	}
}
