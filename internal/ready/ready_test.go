//go:build unix

package ready

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/grant"
	"github.com/exarch-go/exarch/internal/reflink"
	"github.com/exarch-go/exarch/internal/worktree"
	"github.com/exarch-go/exarch/sandbox/guard"
	"github.com/exarch-go/exarch/sandbox/warden"
)

func TestMain(m *testing.M) {
	warden.Main()
	m.Run()
}

// A fixture is a project and the place for its copy. Its scripts know them as $SOURCE and $COPY.
type fixture struct {
	testing.TB
	Copy
}

const commit = "git add -A; git commit -qm start\n"

func newFixture(t testing.TB, script string) *fixture {
	top := grant.RealPath(t.TempDir())
	f := &fixture{TB: t, Copy: Copy{Source: top + "/project", Dir: top + "/copies/one"}}
	f.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + top, "TMPDIR=" + t.TempDir()}
	f.Env = append(f.Env, "NODE_NO_WARNINGS=1") // Node 22 warns that its use of a proxy is experimental
	f.World = guard.Own(f.Env)
	t.Cleanup(func() { f.World.Close() })
	f.sh(top, "git config --global user.name test; git config --global user.email test@example.org\n"+
		"git init -q project; cd project\n"+script)
	return f
}

func (f *fixture) sh(dir, script string) string {
	f.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = append(slices.Clone(f.Env), "SOURCE="+f.Source, "COPY="+f.Dir)
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (f *fixture) make() Report {
	f.Helper()
	report, err := f.Make(f.Context())
	if err != nil {
		f.Fatal(err)
	}
	return report
}

// expect runs a script in the copy. The two roots are written as SOURCE and COPY in what it should print.
func (f *fixture) expect(script, want string) {
	f.Helper()
	got := strings.NewReplacer(f.Dir, "COPY", f.Source, "SOURCE").Replace(f.sh(f.Dir, script))
	if got != want {
		f.Errorf("%s\n got %q\nwant %q", script, got, want)
	}
}

func (f *fixture) git() worktree.Git { return worktree.Git{World: f.World, Env: f.Env} }

func (f *fixture) expectMerge(want ...string) {
	f.Helper()
	paths, err := f.git().Merge(f.Context(), f.Source, f.Dir)
	if err != nil || !slices.Equal(paths, want) {
		f.Errorf("merged %q, %v; want %q", paths, err, want)
	}
}

func needs(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skip("needs " + program)
	}
}

func TestACopyHasEverythingAndSharesNothing(t *testing.T) {
	const files = `printf 'out\n.env\n' > .gitignore; echo old > code; ` + commit + `
		echo new > code; echo staged > staged; git add staged; echo key > .env; chmod 600 .env
		mkdir -p empty out/locked; echo 'echo ran' > out/tool; chmod +x out/tool; touch -t 200101010000 out/tool
		touch -t 200101010000 main.rs
		echo kept > out/locked/file; chmod 555 out/locked; ln code out/linked; mkfifo out/pipe
		`
	const listing = "chmod 755 out/locked; find . -type f -exec cksum {} + | sort"
	for name, script := range map[string]string{"git": files, "no git": files + "rm -rf .git"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, script+"\n"+listing+" > ../before; chmod 555 out/locked")
			if report := f.make(); len(report.Gaps)+len(report.Edited) > 0 {
				t.Errorf("%+v", report)
			}
			f.expect("cat code staged .env out/locked/file", "new\nstaged\nkey\nkept")
			f.expect("out/tool; ls -d empty", "ran\nempty")
			f.expect("find .env -perm 600; find out/tool main.rs -mtime +1000", ".env\nout/tool")
			f.sh(f.Dir, "for file in code .env out/linked out/tool; do echo more >> $file; done; rm -r out/locked")
			f.sh(f.Dir, "git init -q; "+commit)
			f.sh(f.Source, listing+" | diff - ../before")
		})
	}
}

func TestLinksLeadToTheCopy(t *testing.T) {
	f := newFixture(t, `echo node_modules > .gitignore; mkdir -p lib node_modules ../sibling
		echo original > lib/code; echo sibling > ../sibling/code; ln -s $SOURCE/lib tracked; `+commit+`
		ln -s $SOURCE ../alias; ln -s $SOURCE/lib ../global; cd node_modules
		ln -s ../lib relative; ln -s $SOURCE/lib absolute; ln -s $HOME/alias/lib aliased; ln -s ../../global npm-link
		ln -s ../../project/lib round-trip; ln -s ../../sibling outside; ln -s $SOURCE/later dangling; ln -s loop loop`)
	if report := f.make(); !slices.Equal(report.Edited, []string{"tracked"}) {
		t.Errorf("edited %q", report.Edited)
	}
	f.sh(f.Dir, "echo copy > lib/code; mkdir later; echo copy > later/code")
	for link := range strings.FieldsSeq("../tracked relative absolute aliased npm-link round-trip dangling") {
		f.expect("cat node_modules/"+link+"/code", "copy")
	}
	f.expect("cat node_modules/outside/code", "sibling")
	f.expectMerge("later/code", "lib/code")
}

func TestPathsInText(t *testing.T) {
	c := Copy{Source: "/home/my app", Dir: "/new/my app"}
	for _, text := range []string{
		"#", "#/x", "A=#:#/bin", `'#'`, "#!#/python", "-I#/include -isystem#", "file://#/x", "a\n#\r\n",
	} {
		spell := func(path string) string { return strings.ReplaceAll(strings.ReplaceAll(text, "#!", "!"), "#", path) }
		if got := string(c.move([]byte(spell(c.Source)))); got != spell(c.Dir) {
			t.Errorf("got %q, want %q", got, spell(c.Dir))
		}
	}
	for _, text := range []string{"/home/my app2", "/home/my app.old/x", "/mnt/home/my app", "../home/my app"} {
		if got := string(c.move([]byte(text))); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
	if got := string(c.move([]byte("file:///home/my%20app"))); got != "file:///new/my%20app" {
		t.Errorf("got %q", got)
	}
}

// Whatever stands around a path, moving it there and back gives the same text.
func FuzzMove(f *testing.F) {
	f.Add([]byte("#!/old/one/bin:-I/old/one file:///old/one /old/one/old/one /old/ones"))
	f.Fuzz(func(t *testing.T, text []byte) {
		there := move{from: "/old/one", to: "/new/two"}
		back := move{from: there.to, to: there.from}
		if got := back.apply(there.apply(text)); !bytes.Contains(text, []byte(there.to)) && !bytes.Equal(got, text) {
			t.Errorf("%q became %q", text, got)
		}
	})
}

func TestWhichFilesAreMended(t *testing.T) {
	mended := []string{
		".env", "build/CMakeCache.txt", "node_modules/.bin/shim", "node_modules/.prisma/client/index.js",
		"node_modules/.pnpm/a/node_modules/a/node_modules/.bin/shim", ".venv/pyvenv.cfg", ".venv/bin/activate",
		".venv/lib/site-packages/a.pth", ".venv/lib/site-packages/a.dist-info/direct_url.json",
	}
	left := []string{"README", "node_modules/a/index.js", ".venv/lib/site-packages/a/code.py"}
	f := newFixture(t, `printf '.*\nbuild\nnode_modules\n' > .gitignore
		for file in `+strings.Join(slices.Concat(mended, left), " ")+` build/__pycache__/a.pyc; do
			mkdir -p $(dirname $file); echo $SOURCE/src > $file
		done
		ln -s $SOURCE ../alias; echo $HOME/alias/src > .venv/lib/site-packages/alias.pth
		mkdir tool; echo "replace lib => $SOURCE/lib" > tool/go.mod; echo "use $SOURCE" > go.work`)
	f.make()
	for _, file := range append(mended, ".venv/lib/site-packages/alias.pth") {
		f.expect("cat "+file, "COPY/src")
	}
	for _, file := range left {
		f.expect("cat "+file, "SOURCE/src")
	}
	f.expect("ls build; cat tool/go.mod go.work", "CMakeCache.txt\nreplace lib => ../lib\nuse .")
	f.expectMerge()

	// A file that is put back as the original has it needs mending again.
	f.sh(f.Dir, "cp $SOURCE/.env $SOURCE/go.work $SOURCE/README .")
	isIgnored := func(rel string) bool { return rel == ".env" }
	if _, err := f.Mend([]string{".env", "go.work", "README", "absent/file"}, isIgnored); err != nil {
		t.Fatal(err)
	}
	f.expect("cat .env go.work README", "COPY/src\nuse .\nSOURCE/src")
}

func TestAShortPathIsMendedOnlyWhereToolsWriteIt(t *testing.T) {
	c := Copy{Source: "/app", Dir: "/copies/one"}
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte("/app/src"), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for rel, want := range map[string]bool{"dist/routes.js": false, ".venv/lib/site-packages/a.pth": true} {
		if mended, err := c.mendCarried(rel, file, 8); err != nil || (mended != nil) != want {
			t.Errorf("%s: mended %v, %v", rel, mended != nil, err)
		}
	}
}

func TestAProgramLoadsTheCopysLibrary(t *testing.T) {
	needs(t, "cc")
	if _, err := os.Stat("/proc/self/exe"); err != nil {
		t.Skip("needs ELF")
	}
	const library = "cc -shared -fPIC -o build/lib/libword.so word.c\n"
	f := newFixture(t, `echo build > .gitignore; mkdir -p build/lib; echo 'int word() { return 1; }' > word.c
		printf '#include <stdio.h>\nint word(); int main() { printf("%%d", word()); }' > main.c
		`+library+`cc -o build/test main.c -Lbuild/lib -lword -Wl,-rpath,$SOURCE/build/lib`)
	f.make()
	f.expect("echo 'int word() { return 2; }' > word.c; "+library+"build/test; $SOURCE/build/test", "21")
}

func TestALongInterpreterPathStillRuns(t *testing.T) {
	f := newFixture(t, `echo .venv > .gitignore; mkdir -p .venv/bin; ln -s /bin/echo .venv/bin/python
		echo "#!$SOURCE/.venv/bin/python" > .venv/bin/tool; echo "#!$SOURCE/.venv/bin/other" > .venv/bin/odd
		chmod +x .venv/bin/tool`)
	f.Dir += strings.Repeat("/"+strings.Repeat("x", 100), 3)
	report := f.make()
	f.expect(".venv/bin/tool argument; ls .venv/bin", ".venv/bin/tool argument\npython\ntool")
	if want := `".venv/bin/odd" (the path of its interpreter would be too long)`; report.Lacks() != want {
		t.Errorf("lacks %s", report.Lacks())
	}
}

func TestWhatCannotBeMendedIsLeftOut(t *testing.T) {
	f := newFixture(t, `echo out > .gitignore; mkdir -p out/Scripts; echo "cd $SOURCE" > out/run; echo fine > out/plain
		printf "MZ\0#!$SOURCE/python" > out/Scripts/tool.exe; echo "command = $SOURCE" > out/pyvenv.cfg`)
	f.Dir += " two"
	lacks := f.make().Lacks()
	if !strings.Contains(lacks, `tool.exe" (it is a binary`) || !strings.Contains(lacks, `copy's has ' ' in it`) {
		t.Errorf("lacks %s", lacks)
	}
	f.expect("find out -type f | sort", "out/plain\nout/pyvenv.cfg")
}

func TestATreeThatDoesNotFitIsLeftOutWhole(t *testing.T) {
	f := newFixture(t, `mkdir data $HOME/copies $COPY; echo key > .env; echo small > data/a
		head -c 200000 /dev/zero > data/b`)
	report, err := f.fill(t.Context(), 100_000)
	if err != nil {
		t.Fatal(err)
	}
	if f.hasClones() {
		f.expect("cmp data/b $SOURCE/data/b", "") // they take no room
		return
	}
	f.expect("ls -A", ".env")
	if !strings.HasPrefix(report.Lacks(), `"data" (there is no room for its 1 MiB:`) || len(report.Carried) != 1 {
		t.Errorf("%+v", report)
	}
}

func (f *fixture) hasClones() bool {
	dir, err := os.OpenRoot(f.Source)
	if err != nil {
		f.Fatal(err)
	}
	defer dir.Close()
	file, err := dir.Open(".git/HEAD")
	if err != nil {
		f.Fatal(err)
	}
	defer file.Close()
	return reflink.Clone(file, dir, "clone", 0o600) == nil
}

func TestPackagesThatChangeMeanwhileAreCopiedAgain(t *testing.T) {
	f := newFixture(t, "mkdir -p node_modules/old $COPY; touch node_modules/old/a; touch -t 200101010000 node_modules")
	filler := &filler{Copy: f.Copy, room: maxCopied}
	missing, _, err := filler.compare(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	listed := filler.survey(t.Context(), missing[0])
	f.sh(f.Source, "mv node_modules/old node_modules/new")
	if err := filler.bring(t.Context(), listed); err != nil {
		t.Fatal(err)
	}
	f.expect("find node_modules", "node_modules\nnode_modules/new\nnode_modules/new/a")
}

func TestWhatTheGrantHidesIsNotCopied(t *testing.T) {
	f := newFixture(t, "mkdir keys out $HOME/copies $COPY; echo key | tee .env keys/a out/key > out/plain")
	var hidden []grant.Place
	for _, path := range []string{".env", "keys", "out/key"} {
		hidden = append(hidden, grant.Place{Anchor: "cwd", Path: path})
	}
	c := f.Copy
	var err error
	c.World, err = f.World.Under("", grant.Spec{FS: &grant.FSSpec{Deny: hidden}}, f.Source)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := c.Fill(t.Context()); err != nil {
		t.Fatal(err)
	}
	f.expect("find . -type f", "./out/plain")
}

func TestAMergeBringsNoIgnoredFileBack(t *testing.T) {
	f := newFixture(t, `printf '.env\nbuild\n' > .gitignore; echo private > .git/info/exclude; `+commit+`
		mkdir build private; echo $SOURCE > .env; echo old > build/out; ln -s out build/link; echo old > private/a`)
	f.make()
	f.sh(f.Dir, "echo new > private/a; echo new > private/b; echo new > build/extra")
	if changed, err := f.git().Changed(t.Context(), f.Dir); changed || err != nil {
		t.Errorf("changed: %v, %v", changed, err)
	}
	f.sh(f.Source, "rm build/out")
	f.sh(f.Dir, "rm build/extra; : > .gitignore; echo work > build/script; "+commit)
	f.expectMerge(".gitignore", "build/script")
	f.sh(f.Source, `test "$(cat .env)" = $SOURCE; test ! -e build/out`)
}

func TestSubmodules(t *testing.T) {
	f := newFixture(t, `git init -q ../lib; (cd ../lib; echo old > code; `+commit+`)
		git -c protocol.file.allow=always submodule -q add ../lib lib; echo .trees > .gitignore; `+commit+`
		git worktree add -q .trees/other`)
	f.make()
	f.expect("cat lib/code; git status --porcelain; find lib .trees -type f", "old\nlib/code")
	f.sh(f.Dir, "echo new > lib/code")
	left, _ := f.git().ChangedInSubmodules(t.Context(), f.Dir)
	changed, err := f.git().Changed(t.Context(), f.Dir)
	if !changed || err != nil || !slices.Equal(left, []string{"lib/code"}) {
		t.Errorf("got %v, %q, %v", changed, left, err)
	}

	// In a linked worktree, git itself must see the work.
	f.Dir += "-linked"
	if err := f.git().Add(t.Context(), f.Source, f.Dir, "topic"); err != nil {
		t.Fatal(err)
	}
	if _, err := f.Fill(t.Context()); err != nil {
		t.Fatal(err)
	}
	f.expect("git status --porcelain; echo new > lib/code; git status --porcelain; cat $SOURCE/lib/code", "M lib\nold")
}

func TestAnEditableInstallOutsideTheProject(t *testing.T) {
	needs(t, "python3")
	f := newFixture(t, `mkdir -p src flat; touch pyproject.toml src/by_path.py flat/by_finder.py
		python3 -m venv --without-pip ../venv; cd ../venv/lib/*/site-packages; echo $SOURCE/src > a.pth
		echo "MAPPING = {'by_finder': '$SOURCE/flat/by_finder'}" > __editable___a_finder.py`)
	f.Env = guard.Setenv(f.Env, "PATH", filepath.Dir(f.Source)+"/venv/bin:"+f.Source+"/bin:"+os.Getenv("PATH"))
	f.make()
	moveEnv, err := f.Environ(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	original := f.Env
	f.Env = moveEnv(original)
	f.expect(`python3 -c 'import by_path, by_finder; print(by_path.__file__, by_finder.__file__)'
		echo $PATH | cut -d: -f2`, "COPY/src/by_path.py COPY/flat/by_finder.py\nCOPY/bin")

	f.Env = original
	f.sh(f.Source, `cd ../venv/lib/*/site-packages
		echo "MAPPING = {'name': '$SOURCE/flat'}" > __editable___b_finder.py`)
	if _, err := f.Environ(t.Context()); err == nil || !strings.Contains(err.Error(), "b_finder.py would import") {
		t.Errorf("got %v", err)
	}
}

// newLargeFixture returns a project with 100,000 ignored files of 2 KB.
func newLargeFixture(b *testing.B) *fixture {
	f := newFixture(b, "echo node_modules > .gitignore; "+commit)
	for i := range 100_000 {
		dir := fmt.Sprintf("%s/node_modules/p%d/d%d", f.Source, i/100, i%10)
		os.MkdirAll(dir, 0o755)
		if err := os.WriteFile(fmt.Sprintf("%s/f%d.js", dir, i), make([]byte, 2000), 0o644); err != nil {
			b.Fatal(err)
		}
	}
	return f
}

func BenchmarkMake(b *testing.B) {
	f := newLargeFixture(b)
	for b.Loop() {
		f.Dir = filepath.Join(grant.RealPath(b.TempDir()), "copy")
		f.make()
	}
}
