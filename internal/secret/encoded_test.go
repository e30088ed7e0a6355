package secret

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestWhatTheUsualProgramsPrintIsRedacted(t *testing.T) {
	const password = "Xk9#mq2Lp0z"
	var r Redactor
	r.Add("DB_PASSWORD", password)
	commands := []string{
		"base64", "base64 | tr -d '\n'", "base64 | tr '+/' '-_'", "base64 | sed 's/^/    /'",
		"base32", "xxd", "xxd -p",
		"xxd -i", "xxd -u -g1", "hexdump -C", "hexdump", "od -An -tx1", "od -x", "od -c", "rev", "fold -w1",
		"iconv -t UTF-16LE",
	}
	for _, command := range commands {
		if _, err := exec.LookPath(strings.Fields(command)[0]); err != nil {
			t.Logf("%s is not installed", command)
			continue
		}
		// The password falls at each place in a group of base64, and across the end of a line.
		for _, padding := range []int{0, 1, 2, 3, 9, 20, 33, 34, 35, 41} {
			shown := func(value string) (printed, redacted string) {
				cmd := exec.Command("sh", "-c", command)
				filler := strings.Repeat("DB.", 20)[:padding]
				cmd.Stdin = strings.NewReader("A=" + filler + "\nDB_PASSWORD=" + value + "\n")
				output, err := cmd.Output()
				if err != nil {
					t.Fatal(command, err)
				}
				return string(output), r.Redact(string(output))
			}
			// If nothing of the password is left, one that differs in every byte differs only inside the marker.
			printed, redacted := shown(password)
			other, otherRedacted := shown("mM7%rW5eT3h")
			before, after, found := strings.Cut(redacted, "[redacted:DB_PASSWORD]")
			hidesAll := strings.HasPrefix(other, before) && strings.HasSuffix(other, strings.TrimLeft(after, "\n"))
			if !found || !hidesAll || otherRedacted != other {
				t.Fatalf("%s printed\n%s\nwhich became\n%s", command, printed, redacted)
			}
		}
	}
}

func TestEscapedSecretsAreRedacted(t *testing.T) {
	const password = `p&s"s/<w0>rd\é!`
	var r Redactor
	r.Add("P", password)
	inJSON, _ := json.Marshal(password)
	for _, escaped := range []string{
		url.QueryEscape(password), html.EscapeString(password), strings.Trim(string(inJSON), `"`),
		`p\&s\"s\/\<w0\>rd\\\xc3\xa9\!`, `p&s\"s/<w0>rd\\\u00e9!`,
	} {
		if got := r.Redact("a 100% " + escaped + " b"); got != "a 100% [redacted:P] b" {
			t.Errorf("%s became %s", escaped, got)
		}
	}
}

func TestTokensInBase64AreRedactedUnknown(t *testing.T) {
	token := "ghp_" + strings.Repeat("a1B2", 10)
	encoded := base64.StdEncoding.EncodeToString([]byte("token: " + token + "\n"))
	if got := new(Redactor).Redact(encoded); !strings.Contains(got, "[redacted:github-token]") {
		t.Error(got)
	}
}

func BenchmarkRedactSource(b *testing.B) {
	source, err := os.ReadFile("encoded.go")
	if err != nil {
		b.Fatal(err)
	}
	var r Redactor
	r.Add("A_TOKEN", key)
	text := string(source)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		r.Redact(text)
	}
}
