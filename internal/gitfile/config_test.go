package gitfile

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

var samples = map[string]string{
	"[core]\n\tbare = false\n":                         "core.bare=false",
	"\ufeff[Core] Pager=less # why\r\n; note\r\n":      "core.pager=less",
	"[remote \"My \\\"x\"]\nurl = \"a # b \" c \n":     "remote.My \"x.url=a # b  c",
	"[a.B]\nflag\nx = one\\\n two\\t\n":                "a.b.flag=true a.b.x=one two\t",
	"[user]\nname = a\\\\\n[core]fsmonitor = run\n":    "user.name=a\\ core.fsmonitor=run",
	"[user]\nname = a # b\\\n[core]\nfsmonitor = run":  "user.name=a core.fsmonitor=run",
	"[user]\nname = a\\\r\n[core]\nfsmonitor = hidden": "user.name=a[core] user.fsmonitor=hidden",
}

func name(e Entry) string {
	if e.Subsection != "" {
		return e.Section + "." + e.Subsection + "." + e.Name
	}
	return e.Key()
}

func TestParse(t *testing.T) {
	for text, want := range samples {
		entries, err := ParseConfig(text)
		var got []string
		for _, e := range entries {
			got = append(got, name(e)+"="+e.Value)
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q: %q, %v; want %q", text, got, err, want)
		}
	}
	mistakes := []string{
		"[core", "[a \"b]", "[a]\nx = \"open\n", "[a]\nx = \\q", "[a]\n= 1", "[a]\nx y",
		"[remote \"a.uploadpack\x00\"]\nfetch = x",
	}
	for _, text := range mistakes {
		if _, err := ParseConfig(text); err == nil {
			t.Errorf("%q parsed", text)
		}
	}
}

// FuzzParse holds that git finds no setting that ParseConfig misses, in any file that it accepts.
func FuzzParse(f *testing.F) {
	for text := range samples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		entries, err := ParseConfig(text)
		if err != nil {
			return
		}
		git := exec.Command("git", "config", "--file", "-", "--list", "--name-only", "-z")
		git.Stdin = strings.NewReader(text)
		output, err := git.Output()
		if err != nil {
			return
		}
		keys := strings.Split(string(output), "\x00")
		same := slices.EqualFunc(keys[:len(keys)-1], entries, func(key string, e Entry) bool {
			return strings.HasPrefix(key, e.Section) && key[strings.LastIndex(key, ".")+1:] == e.Name
		})
		if !same {
			t.Errorf("%q: git has %q, and Parse %q", text, keys, entries)
		}
	})
}
