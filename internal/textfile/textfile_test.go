package textfile

import "testing"

func TestEveryWayOfSavingGivesTheSameText(t *testing.T) {
	for _, saved := range []string{
		"é\n",
		"é\r",
		BOM + "é\r\n",
		"\xff\xfe\xe9\x00\r\x00\n\x00",
		"\xfe\xff\x00\xe9\x00\n",
	} {
		text, err := Decode([]byte(saved))
		if text != "é\n" || err != nil || DecodeLossy([]byte(saved)) != text {
			t.Errorf("%q gives %q, %v", saved, text, err)
		}
		exact, utf16 := DecodeExact([]byte(saved))
		if utf16 != nil {
			exact, _ = utf16.NewEncoder().String(exact)
		}
		if exact != saved {
			t.Errorf("%q is written back as %q", saved, exact)
		}
	}
}

func TestBytesThatAreNotText(t *testing.T) {
	for _, saved := range []string{"caf\xe9", BOM + "caf\xe9", "a\x00"} {
		if text, err := Decode([]byte(saved)); err == nil {
			t.Errorf("%q is accepted as %q", saved, text)
		}
	}
	if got := DecodeLossy([]byte("caf\xe9\r\n")); got != "caf\uFFFD\n" {
		t.Errorf("got %q", got)
	}
}
