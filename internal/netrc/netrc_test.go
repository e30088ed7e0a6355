package netrc

import (
	"net/url"
	"testing"
)

const sample = "# machine old.test login a password b\r\n" +
	"machine One.test login ann password p#1 # a comment\r\n" +
	"macdef init\nmachine macro.test login m password m\n\n" +
	"machine two.test:8443\n\tlogin bob\n\tpassword\n\t\"with \\\"a\\\" space\"\n" +
	"default login anyone password anything\n"

func TestFind(t *testing.T) {
	for host, want := range map[string]string{
		"one.test:444": "ann:p#1", "two.test:8443": `bob:with "a" space`,
		"two.test": ":", "old.test": ":", "macro.test": ":", "other.test": ":", "": ":",
	} {
		login, password := Find(sample, &url.URL{Host: host})
		if got := login + ":" + password; got != want {
			t.Errorf("%q has %q, want %q", host, got, want)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		if _, password := Find(text, &url.URL{}); password != "" {
			t.Errorf("no host has the password %q", password)
		}
	})
}
