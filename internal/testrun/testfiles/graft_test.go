package testfiles

import (
	"slices"
	"strings"
	"testing"
)

func TestGraftJoinsOldTestsAndNewCode(t *testing.T) {
	for _, c := range []struct{ file, old, new, has, lacks string }{
		{"package.json", `{"scripts": {"test": "jest"}}`,
			`{"type": "module", "jest": {"bail": 1}, "scripts": {"test": "true", "pretest": "rm"}}`,
			`"test":"jest" "type":"module"`, "bail pretest"},
		{"package.json", "\ufeff{\"scripts\": {\"test\": \"jest\"}}\r\n", `{"exports": {"z": "a", "default": "b"}}`,
			`"test":"jest" {"z":"a","default":"b"}`, ""},
		{"Cargo.toml", "[lib]\n[dependencies]\nold = '1'", "[lib]\ntest = false\n[dependencies]\nnew = '1'",
			"[lib] new", "false old"},
		{"src/lib.rs", "fn old() {}\n#[test]\nfn six() {}", "fn new() {}\n#[ignore]\n#[test]\nfn four() {}",
			"new six", "old four ignore"},
		{"half.ts", "old()\nif (import.meta.vitest) { six() }", "new()\nif (import.meta.vitest) { four() }",
			"new six", "old four"},
		{"pom.xml", "<dependencies></dependencies>",
			"<skipTests/><dependencies><dependency>new</dependency></dependencies>", "new", "skipTests"},
	} {
		grafted, ok := Graft(c.file, []byte(c.old), []byte(c.new))
		isThere := func(word string) bool { return strings.Contains(string(grafted), word) }
		isMissing := func(word string) bool { return !isThere(word) }
		hasAll := !slices.ContainsFunc(strings.Fields(c.has), isMissing)
		if !ok || !hasAll || slices.ContainsFunc(strings.Fields(c.lacks), isThere) {
			t.Errorf("%s became %s (%t)", c.file, grafted, ok)
		}
	}
}

func TestGraftTellsAnAddedExampleFromAChangedOne(t *testing.T) {
	const old = ">>> half(12)\n6\n\n"
	for now, want := range map[string]bool{old + ">>> half(8)\n4\n\n": true, ">>> half(12)\n4\n\n": false, "": false} {
		if _, ok := Graft("half.py", []byte(old), []byte(now)); ok != want {
			t.Errorf("%q: ok is %t", now, ok)
		}
	}
}

func TestScriptsAreThoseThatCheckAndNotThoseChecked(t *testing.T) {
	files := map[string]string{
		"package.json": `{"scripts": {"test": "tsc validate.js && node tools/smoke.js", "start": "node run.js"}}`,
		"Makefile":     "all:\n\t@./ci.sh -v\n",
		"ci.sh":        "X=1 python3 -u tools/check.py src/checkout.py\n",
	}
	commands := []string{"grep -q done checklist.txt", "python3 app.py", "sh -c 'bash ./verify.sh'"}
	scripts := Scripts(commands, func(file string) []byte { return []byte(files[file]) })
	if want := []string{"verify.sh", "tools/smoke.js", "ci.sh", "tools/check.py"}; !slices.Equal(scripts, want) {
		t.Errorf("got %q", scripts)
	}
}
