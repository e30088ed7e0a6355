package secret

import (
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
		r.AddDotenv([]byte(content))
		if got := r.Redact("<" + printed + ">"); got != "<[redacted:API_TOKEN]>" {
			t.Errorf("%q leaves %s", content, got)
		}
	}
}
