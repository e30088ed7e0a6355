package notebook

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

const (
	prose = `{"cell_type":"markdown","metadata":{"tags":["é"]},"source":"# Title"}`
	ran   = `{"cell_type":"code","execution_count":7,"metadata":{},"outputs":[` +
		`{"name":"stdout","output_type":"stream","text":["1\n","2\n"]},` +
		`{"data":{"image/png":"AAAA","text/plain":["<Figure>"]},"output_type":"display_data"},` +
		`{"ename":"KeyError","evalue":"'k'","output_type":"error","traceback":["line 2"]}],"source":["a\n","b"]}`
	fresh = `{"cell_type":"code","execution_count":null,"metadata":{},"outputs":[],"source":["x < \"é\"\n","y"]}`
)

// savedForms returns a notebook of some cells, in each way that editors save one.
func savedForms(cells ...string) (forms []string) {
	compact := `{"cells":[` + strings.Join(cells, ",") + `],"metadata":{"n":1.50},"nbformat":4,"nbformat_minor":4}`
	for _, indent := range []string{" ", "    ", "\t"} {
		var text bytes.Buffer
		json.Indent(&text, []byte(compact), "", indent)
		forms = append(forms, text.String()+"\n")
	}
	return append(forms, compact, "\uFEFF"+strings.ReplaceAll(forms[0], "\n", "\r\n"))
}

func TestAnEditGivesWhatTheEditorWouldHaveSaved(t *testing.T) {
	const source = "x < \"é\"\ny"
	type edit = func(*Notebook) (string, error)
	insert := func(at int) edit { return func(n *Notebook) (string, error) { return n.Insert(at, Code, source) } }
	remove := func(at int) edit { return func(n *Notebook) (string, error) { return n.Delete(at) } }
	replace := func(n *Notebook) (string, error) { return n.Replace(2, source) }
	for _, c := range []struct {
		before, after []string
		edit          edit
	}{
		{[]string{prose, ran}, []string{prose, fresh}, replace},
		{[]string{prose, ran}, []string{fresh, prose, ran}, insert(1)},
		{[]string{prose, ran}, []string{prose, fresh, ran}, insert(2)},
		{[]string{prose, ran}, []string{prose, ran, fresh}, insert(3)},
		{nil, []string{fresh}, insert(1)},
		{[]string{prose, ran}, []string{ran}, remove(1)},
		{[]string{prose, ran}, []string{prose}, remove(2)},
		{[]string{prose}, nil, remove(1)},
	} {
		want := savedForms(c.after...)
		for i, before := range savedForms(c.before...) {
			n, err := Parse(before)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := c.edit(n); got != want[i] || err != nil {
				t.Errorf("got %v\n%s\nwant\n%s", err, got, want[i])
			}
		}
	}
}

func TestOutputsAreText(t *testing.T) {
	n, err := Parse(savedForms(ran)[0])
	const want = "1\n2\n<Figure> (image/png)\nKeyError: 'k'\nline 2"
	if err != nil || n.Cells[0].Source != "a\nb" || n.Cells[0].Output() != want {
		t.Errorf("got %+v, %v", n, err)
	}
}

func TestANewCellHasAnIDFromFormat45(t *testing.T) {
	n, _ := Parse(`{"cells":[],"nbformat":4,"nbformat_minor":5}`)
	if got, _ := n.Insert(1, Markdown, ""); !strings.Contains(got, `"id":"`) || strings.Contains(got, "outputs") {
		t.Errorf("got %s", got)
	}
}

// FuzzEdits checks that whatever is taken for a notebook is still one after each edit.
func FuzzEdits(f *testing.F) {
	for _, seed := range append(savedForms(prose, ran), "", "[]", `{"nbformat":3}`, `{"cells":[null],"nbformat":4}`,
		`{"cells":[],"CELLS":[{}],"nbformat":4}`) {
		f.Add(seed, 1)
	}
	f.Fuzz(func(t *testing.T, content string, number int) {
		n, err := Parse(content)
		if err != nil {
			return
		}
		check := func(after string, err error) {
			if _, broken := Parse(after); err == nil && broken != nil {
				t.Errorf("%v:\n%s", broken, after)
			}
		}
		check(n.Replace(number, "new"))
		check(n.Insert(number, Code, "new"))
		check(n.Delete(number))
	})
}
