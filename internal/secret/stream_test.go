package secret

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAStreamRedactsAsTheWholeTextWould(t *testing.T) {
	var redactor Redactor
	redactor.Add("PHRASE", "c0rrect horse, battery 9")
	redactor.Add("TOKEN", "Zq8/Lm2+Vx7=Rt4!")
	keyLine := strings.Repeat("MIIEvQIBADAN9kqh", 4)
	words := []string{
		"c0rrect horse, battery 9", "c0rrect horse", "Zq8/Lm2+Vx7=Rt4!", " ", "\n", `\n`, "plain", "日本語", ".",
		"ghp_" + strings.Repeat("a1B2", 10),
		"-----BEGIN RSA PRIVATE KEY-----\n" + keyLine + "\n" + keyLine + "\nAQ==\n-----END RSA PRIVATE KEY-----",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var text string
		for range 12 {
			text += words[random.IntN(len(words))]
		}
		stream := redactor.Stream()
		var shown string
		for rest := []rune(text); len(rest) > 0; {
			size := min(1+random.IntN(9), len(rest))
			shown += stream.Add(string(rest[:size]))
			rest = rest[size:]
		}
		shown += stream.Flush()
		if want := redactor.Redact(text); shown != want {
			t.Fatalf("got\n%s\nwant\n%s", shown, want)
		}
	}
}

func TestAStreamHoldsBackOnlyTheLastWord(t *testing.T) {
	stream := new(Redactor).Stream()
	if shown := stream.Add("one two thr"); shown != "one two " {
		t.Errorf("got %q", shown)
	}
	if shown := stream.Add("ee\n日本語"); shown != "three\n日本語" {
		t.Errorf("got %q", shown)
	}
}
