package event

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

// A type that is left out of recordedTypes would be written, and read back as Unknown.
func TestEveryTypeIsListedAndDocumented(t *testing.T) {
	manual, err := os.ReadFile("../docs/record.md")
	if err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob("*.go")
	declaration := regexp.MustCompile(`func \(\*(\w+)\) typeName\(\) string +\{ return "(\w+)" \}`)
	found := 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range declaration.FindAllStringSubmatch(string(source), -1) {
			goName, name := match[1], match[2]
			if goName == "Unknown" || goName == "Draft" {
				continue
			}
			found++
			if reflect.TypeOf(emptyBody(name)).Elem().Name() != goName {
				t.Errorf("add (*%s)(nil) to recordedTypes in event.go", goName)
			}
			if !strings.Contains(string(manual), "| `"+name+"` |") {
				t.Errorf("add a row for `%s` to the table in docs/record.md", name)
			}
		}
	}
	if found < len(recordedTypes) {
		t.Errorf("only %d of %d types were found in the source", found, len(recordedTypes))
	}
}

func TestLinesDecodeInAnyOrderOfKeys(t *testing.T) {
	cases := map[string]Body{
		`{"seq":1,"type":"notice","data":{"text":"hi"}}`:                 &Notice{Text: "hi"},
		`{"data":{"text":"hi","type":"plan"}, "type": "notice","seq":1}`: &Notice{Text: "hi"},
		`{"seq":1,"type":"later","data":{"x":true}}`:                     &Unknown{"x": true},
	}
	for line, want := range cases {
		var e Event
		err := json.Unmarshal([]byte(line), &e)
		if err != nil || !reflect.DeepEqual(e.Data, want) {
			t.Errorf("%s gave %#v, %v", line, e.Data, err)
		}
	}
	for _, line := range []string{`{"type":"notice","data":null}`, `{"type":"reply","data":{}}`} {
		if json.Unmarshal([]byte(line), new(Event)) == nil {
			t.Errorf("%s was accepted", line)
		}
	}
}
