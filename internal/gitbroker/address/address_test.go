package address

import "testing"

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"https://me:token@Forge.test:443/a/b.git/": "https://forge.test/a/b.git",
		"http://[::1]:8080/a%20b":                  "http://[::1]:8080/a%20b",
		"git@forge.test:a/b.git":                   "git@forge.test:a/b.git",
		"ssh://git@forge.test:2222/a/b.git":        "ssh://git@forge.test:2222/a/b.git",
		"git+ssh://forge.test/~me/b":               "forge.test:~me/b",
		"alias:/srv/b":                             "ssh://alias/srv/b",

		"/srv/a:b": "", "../b": "", "file:///srv/b": "", "git://forge.test/b": "", "ext::sh -c x": "",
		"ssh://-oProxyCommand=x/b": "", "-x@forge.test:b": "", "forge.test:-x": "", "forge.test:b';x'": "",
		"forge.test:$(x)": "", "https://forge.test/b?x": "", "https://forge.test/b%0ahost=x": "", "forge.test:": "",
	} {
		address, ok := Parse(text)
		if ok != (want != "") || (ok && address.String() != want) {
			t.Errorf("%s: got %s, %v; want %q", text, address, ok, want)
		}
	}
}

func TestResolve(t *testing.T) {
	for _, c := range [][3]string{
		{"../lib.git", "https://forge.test/a/b.git/", "https://forge.test/a/lib.git"},
		{"../../c/lib", "git@forge.test:a/b", "git@forge.test:c/lib"},
		{"./lib", "git@forge.test:a/b", "git@forge.test:a/b/lib"},
		{"../../other.test/lib", "https://forge.test/b", ""},
		{"../lib", "", ""},
		{"https://other.test/lib", "", "https://other.test/lib"},
	} {
		if got := Resolve(c[0], c[1]); got != c[2] {
			t.Errorf("%s from %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
