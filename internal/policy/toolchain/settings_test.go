package toolchain

import "testing"

func TestSanitize(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{
			text: "registry=https://r.example/\r\n//r.example/:_authToken=abc\r\n_auth = abc\r\n" +
				"; _password=old\r\ncache=/x\r\n",
			want: "registry=https://r.example/\r\n",
		},
		{
			text: "[global]\nindex-url = https://me:p@ss@r.example/simple\nproxy = http://p.example\n",
			want: "[global]\nindex-url = https://r.example/simple\n",
		},
		{
			text: "[registries.own]\nindex = \"sparse+https://r.example/\"\ntoken = \"abc\"\nx = { token = \"abc\" }\n",
			want: "[registries.own]\nindex = \"sparse+https://r.example/\"\n",
		},
		{
			text: "@scope:registry=https://r.example/@scope/\nauthor=me",
			want: "@scope:registry=https://r.example/@scope/\nauthor=me",
		},
		{text: "[pypi]\npassword = \"\"\"abc\ndef\"\"\"\n"},
		{text: "[pypi]\npassword = \"\"\"\nabc\"\"\"\n"},
		{text: "nodeLinker: pnp\nnpmAuthToken: >-\n  abc\n"},
		{text: "nodeLinker: pnp\nnpmAuthToken:\n  abc\n"},
		{text: "\"//r.example/:_authToken\" \"abc\"\nsave-prefix \"\"\n", want: "save-prefix \"\"\n"},
	} {
		if got := sanitize(c.text); got != c.want || holdsSecret(got) {
			t.Errorf("%q became %q", c.text, got)
		}
	}
}
