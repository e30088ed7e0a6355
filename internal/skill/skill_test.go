package skill

import (
	"strings"
	"testing"

	"github.com/exarch-go/exarch/internal/state"
)

const sample = "---\nname: PDF tools\ndescription: Fills forms.\nargument-hint: [file] [page]\n---\n\nDo this.\n"

func TestFrontMatterAsPeopleSaveIt(t *testing.T) {
	for _, text := range []string{
		sample, "\uFEFF" + strings.ReplaceAll(sample, "\n", "\r\n"), strings.ReplaceAll(sample, "\n", "\r"),
		"\n" + strings.ReplaceAll(sample, ": ", ":\u00a0"), strings.ReplaceAll(sample, "-\n", "- \n"),
	} {
		s, body, err := parse([]byte(text), "folder")
		if err != nil || s.Name != "pdf-tools" || s.Description != "Fills forms." || body != "Do this." {
			t.Errorf("%q gives %+v, %q, %v", text, s, body, err)
		}
	}
}

func TestInitTakesAFolderWithItsSlash(t *testing.T) {
	dir := t.TempDir() + "/new-skill/"
	if err := Init(dir); err != nil {
		t.Fatal(err)
	}
	if s, err := Open(dir); err != nil || s.Name != "new-skill" {
		t.Error(s, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, content []byte) {
		s, _, err := parse(content, "folder")
		if err == nil && (strings.ContainsAny(s.Name, "/.") || strings.Contains(s.Description, "\n")) {
			t.Errorf("%+v", s)
		}
	})
}

// The folder was signed by the first release, and is never signed again.
func TestFormatOneStillVerifies(t *testing.T) {
	files, err := ReadFolder("testdata/signed-1")
	if err != nil {
		t.Fatal(err)
	}
	keys := Keys{state.Dirs{Config: "testdata"}}
	if signer, err := keys.Verify(files); err != nil || !signer.Trusted {
		t.Error(signer, err)
	}
}
