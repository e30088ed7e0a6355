package secret

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
)

const key = "Zx81-kQ0p-77aB-mmT3"

func TestAValueCannotBePrinted(t *testing.T) {
	holder := struct {
		Open   Value
		closed Value
		env    Env
	}{Open: New(key), closed: New(key)}
	holder.env.vars = NewEnv([]string{"A_TOKEN=" + key}).vars
	encoded, _ := json.Marshal(&holder)
	shown := fmt.Sprintf("%v %+v %#v %s %x %s", &holder, &holder, &holder, holder.Open, holder.Open, encoded)
	leaked := strings.Contains(shown, key) || strings.Contains(shown, fmt.Sprintf("%x", key))
	if leaked || holder.closed.Reveal() != key {
		t.Error(shown)
	}
}

func TestCaptureWipesTheProcess(t *testing.T) {
	if os.Getenv("WIPE_TEST_CHILD") != "" {
		env := NewEnv(os.Environ())
		env.WipeProcess()
		first := env.Key("ACME_API_KEY")
		second := env.Key("ODD_NAME")
		block, _ := os.ReadFile("/proc/self/environ")
		fmt.Println(first.Reveal() == key, second.Reveal() == key, os.Environ(), env.Child(nil), string(block))
		return
	}
	cmd := exec.Command(os.Args[0], "-test.run=TestCaptureWipesTheProcess", "")
	cmd.Env = []string{
		"ACME_API_KEY=" + key + "\r\n",
		"WIPE_TEST_CHILD=1",
		"ODD_NAME=" + key,
		"KEPT=plain",
		"LAST_TOKEN=" + key,
	}
	out, err := cmd.CombinedOutput()
	text := string(out)
	if err != nil || !strings.HasPrefix(text, "true true") || strings.Contains(text, key) {
		t.Errorf("%q, %v", out, err)
	}
	if runtime.GOOS == "linux" && strings.Count(text, "KEPT=plain") != 3 {
		t.Errorf("a plain variable was lost: %q", out)
	}
}

func TestWhatChildrenGet(t *testing.T) {
	kept := []string{
		"PATH=/bin",
		"PWD=/src",
		"OLDPWD=/",
		"MONKEY=1",
		"BYPASS=1",
		"TOKENIZERS_PARALLELISM=false",
		"GIT_AUTHOR_NAME=A",
		"KEYTIMEOUT=1",
		"GIT_CONFIG_KEY_0=a.b",
		"GOPROXY=https://me@example.org/go",
		"EMPTY_TOKEN=",
		"BUNDLE_BUILD__PG=--with-pg-config=/usr/bin/pg_config",
		`=C:=C:\src`,
	}
	withheld := []string{
		"GITHUB_TOKEN=x",
		"PGPASSWORD=x",
		"AWS_SECRET_ACCESS_KEY=x",
		"MYSQL_PWD=x",
		"npm_config__authToken=x",
		"SSH_AUTH_SOCK=/s",
		"DATABASE_URL=postgres://me:pw@db/app",
		"BUNDLE_GEMS__EXAMPLE__ORG=me:x",
		"YARN_NPM_AUTH_IDENT=me:x",
		"ORG_GRADLE_PROJECT_mavenPassword=x",
		"INNOCENT=ghp_" + strings.Repeat("a1B", 12),
	}
	env := NewEnv(append(slices.Clone(kept), withheld...))
	if got := env.Child(nil); !slices.Equal(got, kept) {
		t.Errorf("children get %q", got)
	}
	pass := []string{"DATABASE_URL"}
	if !slices.Contains(env.Child(pass), withheld[6]) || len(env.Withheld(pass)) != len(withheld)-1 {
		t.Errorf("with an exception, %q are withheld", env.Withheld(pass))
	}
}

func TestRedact(t *testing.T) {
	r := NewEnv([]string{
		"A_TOKEN=" + key,
		"PASSWORD=postgres",
		"B_SECRET=development-secret",
		"PIN_SECRET=123456789012345",
		"KEY_FILE=/home/me/.ssh/id_ed25519",
		"DB=postgres://me:s3cr3t-Passw0rd@db/app",
		"C_KEY=/k3Jd9/xQ2mZp8Lw0aT",
	}).Redactor()
	r.AddFile(".env", []byte("\uFEFFexport STRIPE_KEY=\"q8Zr 01xx-7Hh2\" # live\r\n"+
		"HOST=db1.internal.example\r\n"+
		"#OLD_KEY=9f8e7d6c5b4a3210\n"+
		"X_TOKEN = 0a1b2c3d4e5f6071 # note\n"))
	line := strings.Repeat("MIIEv0Q9", 8)
	pem := "-----BEGIN RSA PRIVATE" + " KEY-----\n"
	for text, want := range map[string]string{
		"a " + key + key + ".":                            "a [redacted:A_TOKEN][redacted:A_TOKEN].",
		"postgres://me:s3cr3t-Passw0rd@db/app":            "postgres://me:[redacted:DB]@db/app",
		"/k3Jd9/xQ2mZp8Lw0aT":                             "[redacted:C_KEY]",
		"q8Zr 01xx-7Hh2 0a1b2c3d4e5f6071":                 "[redacted:STRIPE_KEY] [redacted:X_TOKEN]",
		`"\nsk-ant-` + line + `"`:                         `"\n[redacted:api-key]"`,
		"AKIA" + "Q3EGRXYZ12345678.":                      "[redacted:aws-key].",
		pem + line + "\n" + line + "\nAb==\n-----END RSA": pem + "[redacted:private-key]\n\n\n-----END RSA",
		"postgres development-secret 123456789012345 /home/me/.ssh/id_ed25519 db1.internal.example": "",
		"task-" + line + " sk-your-very-own-api-key-goes-right-here ghp_" + strings.Repeat("x", 36): "",
		`const header = "` + pem + `"; func f() {}`:                                                 "",
	} {
		if want == "" {
			want = text
		}
		if got := r.Redact(text); got != want || r.Redact(got) != got {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestEveryShapeIsFoundWhereverItStarts(t *testing.T) {
	r := NewEnv(nil).Redactor()
	body := strings.Repeat("MIIEv0Q9", 8)
	for _, s := range shapes {
		for _, prefix := range s.prefixes {
			for _, before := range []string{"", "é ", prefix[:2] + " "} {
				if got := r.Redact(before + prefix + body); got != before+Marker+s.name+"]" {
					t.Errorf("%s after %q became %q", prefix, before, got)
				}
			}
		}
	}
}

func TestAWriteMayNotAddAMarker(t *testing.T) {
	r := NewEnv([]string{"A_TOKEN=" + key}).Redactor()
	marked := []byte(r.Redact("A_TOKEN=" + key))
	if r.Adds([]byte("A_TOKEN="+key), marked) != "[redacted:A_TOKEN]" {
		t.Error("a new marker was missed")
	}
	if r.Adds(marked, append(marked, '\n')) != "" || r.Adds(nil, []byte("[redacted:other]")) != "" {
		t.Error("only a new marker of ours should count")
	}
}

func FuzzRedact(f *testing.F) {
	f.Add("A_KEY='abc123DEF456ghi'\n", "-----BEGIN PRIVATE"+" KEY-----\nsk-")
	f.Fuzz(func(t *testing.T, dotenv, text string) {
		r := NewEnv([]string{"A_TOKEN=" + key, text}).Redactor()
		r.AddFile(".env", []byte(dotenv))
		if got := r.Redact(text + key + dotenv); strings.Contains(got, key) {
			t.Error(got)
		}
	})
}
