package secret

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestDotenvAsPeopleSaveIt(t *testing.T) {
	const key = "Zx81kQ-77aaB-0011x"
	var utf16 strings.Builder
	for _, c := range []byte("API_TOKEN=" + key + "\r\n") {
		utf16.Write([]byte{c, 0})
	}
	for content, printed := range map[string]string{
		"\xff\xfe" + utf16.String():      key,
		"# caf\xe9\nAPI_TOKEN=" + key:    key,
		"API_TOKEN=" + key + "\t# live":  key,
		"API_TOKEN=`" + key + "`":        key,
		`API_TOKEN="a\"` + key + `" # "`: `a"` + key,
		`API_TOKEN="b\"` + key + `"`:     `b\"` + key,
	} {
		var r Redactor
		r.AddFile(".env", []byte(content))
		if got := r.Redact("<" + printed + ">"); got != "<[redacted:API_TOKEN]>" {
			t.Errorf("%q leaves %s", content, got)
		}
	}
}

func TestSecretsInTheUsualFormats(t *testing.T) {
	const password = "Xk9#mq2Lp0z"
	for _, c := range []struct{ file, content string }{
		{".env", "DB_PASSWORD=%s\n"},
		{".env", "A=1\rDB_PASSWORD=%s\rB=2\r"},
		{".env", "# DB_PASSWORD=%s\n"},
		{".envrc", "export DB_PASS='%s'\n"},
		{".env", "CONN=Server=db;User=app;Password=%s;Pooling=true\n"},
		{".env", "CONN=\"Server=db;User=app;Password=%s\"\n"},
		{".env", "DATABASE_URL=postgres://app:Xk9%%23mq2Lp0z@db/app\n%.0s"},
		{"secrets.yaml", "db:\n  user: app\n  password: %s\n"},
		{"secrets.yaml", "db:\n  password: \"%s\" # rotated\n"},
		{"secrets.yaml", "db:\n  password: >-\n    %s\n"},
		{"secrets.yaml", "db: {user: app, password: %s, port: 1}\n"},
		{"secrets.yaml", "tokens:\n  password:\n    - %s\n"},
		{"values.yaml", "env:\n  - name: DB_PASSWORD\n    value: %s\n"},
		{"compose.override.yml", "environment:\n  - DB_PASSWORD=%s\n"},
		{"appsettings.json", `{"db":{"port":5432,"user":"app","dbPassword":"%s"},"x":1}`},
		{"secrets.toml", "[db]\npassword = '%s'\n"},
		{"app.properties", "spring.datasource.password=%s\n"},
		{"settings.xml", "<server><id>a</id><password>%s</password></server>\n"},
		{"app.config", `<add key="DbPassword" value="%s"/>`},
		{"local_settings.py", "DATABASES = {'default': {'PASSWORD': '%s'}}\n"},
		{"wp-config.php", "define( 'DB_PASSWORD', '%s' );\n"},
		{"config.php", "return ['password' => '%s'];\n"},
		{".npmrc", "//registry.test/:_authToken=%s\n"},
		{".npmrc", "//registry.test:4873/team/:_authToken=%s\n"},
		{".npmrc", "; //registry.test:4873/:_password=\"%s\"\n"},
		{".netrc", "machine a.test login me password %s\n"},
		{".pgpass", "localhost:5432:app:me:%s\n"},
		{"redis.conf", "password %s\n"},
		{"secrets/db", "%s\n"},
		{"one-line.json", "[" + strings.Repeat(`{"a":1,"b":"c"},`, 50_000) + `{"password":"%s"}]`},
		{"one-line.xml", strings.Repeat(`<a>1</a>`, 100_000) + `<password>%s</password>`},
		{"master.key", "%s"},
	} {
		var r Redactor
		content := fmt.Sprintf(c.content, password)
		r.AddFile(c.file, []byte(content))
		if got := r.Redact("<" + password + ">"); !strings.HasPrefix(got, "<"+Marker) || !strings.HasSuffix(got, "]>") {
			t.Errorf("%s with %.200q leaves %s", c.file, content, got)
		}
	}
}

func TestValuesAreJudgedByNameAndRandomness(t *testing.T) {
	hidden := []string{
		"DB_PASSWORD=hunter2", "DB_PASSWORD=Summer2024!", "PGPASSWORD=s3cr3t", "PIN=83920174", "SMTP_PASS=xkqzvbnm",
		"PASSPHRASE=correct horse battery staple", "SECRET_KEY_BASE=9f8e7d6c", "API_TOKEN=live-token-4471",
		"MAILGUN=7d1f0c9ab3e54f2688a1", "AUTH_HEADER=Basic dXNlcjpwYXNz",
		"HOOK=https://chat.test/T01/Zq81kd0wPx7Lm2Vc9",
	}
	shown := []string{
		"AWS_REGION=us-east-1", "SECRET_REGION=us-east-1", "API_KEY=us-east-1", "SECRET=ap-southeast-2",
		"AUTH_HOST=localhost:3000", "TOKEN=localhost:3000", "AUTH_URL=http://localhost:3000/auth/v1",
		"POSTGRES_PASSWORD=postgres", "PASSWORD=password123", "PASSWORD=changeme", "API_KEY=your-api-key-here",
		"JWT_ALGORITHM=HS256", "AUTH_TYPE=oauth2", "TOKEN_TTL=86400000", "MAX_TOKENS=128000", "KEY_TYPE=ed25519",
		"JWT=86400s", "PASSWORD=${DB_PASSWORD}", "PASSWORD=$DB_PASSWORD", "CACHE_KEY=users2",
		"TOKEN=get_token('a')", "PASSWORD=<your-password>",
		"CLIENT_ID=7d1f0c9ab3e54f2688a1", "GIT_COMMIT=7d1f0c9ab3e54f2688a1", "path-key=^3.1.0-beta.2",
		"SSH_KEY=~/.ssh/id_rsa2",
	}
	for _, line := range slices.Concat(hidden, shown) {
		var r Redactor
		r.AddFile(".env", []byte(line))
		_, value, _ := strings.Cut(line, "=")
		if got := r.Redact(value); (got != value) != slices.Contains(hidden, line) {
			t.Errorf("%s gives %s", line, got)
		}
	}
}

func TestAShortValueIsHiddenOnlyAsAWord(t *testing.T) {
	var r Redactor
	r.Add("PASS", "a1b2c3")
	if got := r.Redact("a1b2c3 ffa1b2c3ff x:a1b2c3@"); got != "[redacted:PASS] ffa1b2c3ff x:[redacted:PASS]@" {
		t.Error(got)
	}
}

func FuzzAddFile(f *testing.F) {
	f.Add("secrets.yaml", "a:\n  - name: X_KEY\n    value: 'Zq81kd0w'\n<password>Zq81kd0x</password>")
	f.Add(".pgpass", "a:b:c:d:e\ndefine('KEY', \"\\")
	f.Fuzz(func(t *testing.T, file, content string) {
		var r Redactor
		r.AddFile(file, []byte(content))
		redacted := r.Redact(content)
		for _, k := range r.known.all {
			value := k.value.Reveal()
			if len(value) >= wholeWordBelow && r.Redact(value) == value {
				t.Errorf("%q is known, and left in %q", value, redacted)
			}
		}
	})
}
