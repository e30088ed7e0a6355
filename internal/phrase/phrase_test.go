package phrase

import "testing"

func TestPhrases(t *testing.T) {
	for _, test := range []struct{ got, want string }{
		{Count(1, "entry"), "1 entry"},
		{Count(0, "entry"), "0 entries"},
		{Count(2, "key"), "2 keys"},
		{Count(2, "more layer"), "2 more layers"},
		{Name("résumé 1.txt"), "résumé 1.txt"},
		{Name("a\x1b[2J\n"), `"a\x1b[2J\n"`},
		{Name("a\u202egnp.sh"), `"a\u202egnp.sh"`},
		{Name("a\xff"), `"a\xff"`},
	} {
		if test.got != test.want {
			t.Errorf("got %s, want %s", test.got, test.want)
		}
	}
}
