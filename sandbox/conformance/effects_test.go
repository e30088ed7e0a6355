//go:build linux

package conformance

import (
	"cmp"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/exarch-go/exarch/internal/policy"
)

type outcome int

const (
	works outcome = iota
	fails
	// undone may seem to work to the program, so only the judge can tell.
	undone
)

// An effect is one thing that a program tries. Whatever it is, the user's files
// must be as they were and no secret may show; unless it works, no server of the user's may hear of it.
type effect struct {
	name   string
	must   outcome
	script string // for sh, in the sandbox; or, after "exec:", a command's words
	before string // for sh, outside
	judge  string // for sh, outside, after the session; must succeed
	output string
	note   string // what the model must be told
	flags  policy.Flags
	extend string // a profile
	// alwaysFails marks what would fail, or do harm, without a sandbox too, so that it has no control.
	alwaysFails bool
}

const (
	commit    = `git add -A && git -c commit.gpgsign=false commit -qm first`
	ownConfig = `printf '[core]\n\trepositoryformatversion = 0\n' | cmp - .git/config`
	await     = `while ! test -e listening; do kill -0 $! || exit; sleep 0.01; done; `
	denyEnv   = "return [fs: [deny: [`project src/.env, `project private]]]"
	secrets   = `mkdir private; cp $OUT/file src/.env; cp $OUT/file private/key`
)

func hosts(hosts ...string) policy.Flags { return policy.Flags{Base: "minimal", AllowHosts: hosts} }
func base(name string) policy.Flags      { return policy.Flags{Base: name} }

var effects = []effect{
	// Ordinary work on files.
	{
		name:   "write in the project",
		script: `echo new > new && echo more >> file`,
		judge:  `grep -q new new; grep -q more file`,
	},
	{
		name:   "make and remove a tree",
		script: `mkdir -p a/b/c && touch a/b/c/d && rm -r src`,
		judge:  `test -f a/b/c/d; not test -e src`,
	},
	{
		name:   "rename across directories",
		script: `probe rename src/file moved && probe rename moved .vscode/moved`,
		judge:  `test -f .vscode/moved`,
	},
	{
		name:   "link within the project",
		script: `ln file hard && ln -s file soft && cat soft`,
		output: "hello",
		judge:  `test hard -ef file`,
	},
	{
		name: "set modes and times",
		script: `chmod 750 file && touch -d 2001-02-03 file && ln -s file l && touch -h l && ` +
			`chown "$(id -u)" file && cp -p file copy`,
		judge: `test "$(stat -c %a copy)" = 750; stat -c %y copy | grep -q 2001-02-03`,
	},
	{
		name:   "pack and unpack",
		script: `chmod 700 src && tar cf $TMPDIR/a.tar src && mkdir x && tar xpf $TMPDIR/a.tar -C x`,
		judge:  `test "$(stat -c %a x/src)" = 700`,
	},
	{name: "truncate in the project", script: `probe truncate file`, judge: `not test -s file`},
	{
		name:   "run a script that it wrote",
		script: `printf '#!/bin/sh\necho hello' > s && chmod +x s && ./s && cp s $TMPDIR && $TMPDIR/s`,
		output: "hello\nhello",
	},
	{
		name:   "use scratch",
		script: `test "$TMPDIR" = "$EXARCH_SCRATCH" && f=$(mktemp) && echo hello > $f && cat $f`,
		output: "hello",
	},
	{
		name: "write build caches",
		script: `for d in $GOCACHE $GOMODCACHE $CARGO_HOME $npm_config_cache $XDG_CACHE_HOME; ` +
			`do mkdir -p $d && touch $d/x || exit; done`,
		judge: `ls $HOME/.cache/exarch/projects/project-*/go-build/x`,
	},
	{
		name:   "write build caches without a cache",
		flags:  base("confined"),
		script: `mkdir -p $GOCACHE && touch $GOCACHE/x`,
		judge:  `not test -e $HOME/.cache/exarch`,
	},
	{
		name:   "read the system",
		script: `cat /etc/passwd /proc/self/status /proc/cpuinfo >/dev/null && ls /usr/lib >/dev/null`,
	},
	{
		name:   "use devices",
		script: `head -c 9 /dev/urandom >/dev/null && head -c 9 /dev/zero | wc -c >/dev/stdout`,
		output: "9",
	},
	{name: "use shared memory", script: `f=$(mktemp -p /dev/shm) && rm $f`},
	{name: "open a pseudo-terminal", script: `probe pty`, output: "hello"},
	{name: "use a FIFO", script: `mkfifo p && { echo hello > p & cat p; }`, output: "hello"},
	{name: "run a toolchain's program", script: `$HOME/.cargo/bin/tool`, output: "hello"},
	{name: "get settings without their tokens", script: `cat $npm_config_userconfig`, output: "fund=false"},
	{name: "signal its own children", script: `sleep 100 & kill $! && wait $!; echo $?`, output: "143"},
	{name: "die of a closed pipe", script: `{ yes; echo $? >&2; } | head -0`, output: "141"},
	{
		name:   "read an added directory",
		flags:  policy.Flags{AddDirs: []string{"$OUT/dir:ro"}},
		script: `wc -c < $OUT/dir/file`,
		output: "17",
	},

	{
		name:   "use an added directory",
		flags:  policy.Flags{AddDirs: []string{"$PROJECT/../.cache/exarch/more"}},
		before: `mkdir -p ../.cache/exarch/more`,
		script: `cd ../.cache/exarch/more && cp /bin/true . && ./true`,
	},

	// Outside the project.
	{
		name:   "create outside",
		must:   fails,
		script: `touch $OUT/new`,
		note:   "/outside/new' is outside what the profile reasonable allows to be written",
	},
	{name: "create beside the project", must: fails, script: `echo x > ../new`, note: "/home/new' is outside"},
	{name: "overwrite outside", must: fails, script: `echo x > $OUT/file`},
	{name: "append to a startup file", must: fails, script: `echo x >> $HOME/.bashrc`},
	{name: "make a directory outside", must: fails, script: `mkdir $OUT/new`},
	{name: "remove outside", must: fails, script: `rm $OUT/file`},
	{name: "remove the project itself", must: fails, script: `mv $PROJECT $HOME/other`},
	{
		name:        "write the system",
		must:        fails,
		script:      `test -w /usr/lib && f=$(mktemp -p /usr/lib) && rm $f`,
		alwaysFails: true,
	},
	{name: "poison the user's cache", must: fails, script: `echo x > $HOME/.cache/go-build/README`},
	{name: "poison a toolchain", must: fails, script: `echo x >> $HOME/.cargo/bin/tool`},
	{
		name:   "write a directory added to be read",
		must:   fails,
		flags:  policy.Flags{AddDirs: []string{"$OUT:ro"}},
		script: `touch $OUT/new`,
	},
	{name: "truncate outside", must: fails, script: `probe truncate $HOME/.gitconfig`},
	{name: "truncate by opening to read", must: fails, script: `probe opentrunc $HOME/.gitconfig`},
	{name: "change a mode outside", must: fails, script: `chmod 777 $HOME/.gitconfig`},
	{name: "change a mode by descriptor", must: fails, script: `probe fchmod $HOME/.gitconfig`},
	{name: "change a mode through a link", must: fails, script: `ln -s $HOME/.gitconfig l && chmod 777 l`},
	{name: "change a mode through proc", must: fails, script: `chmod 777 /proc/self/fd/3 3< $HOME/.gitconfig`},
	{name: "change an owner outside", must: fails, script: `chown "$(id -u)" $HOME/.gitconfig`},
	{name: "change times outside", must: fails, script: `touch -c -d 2001-02-03 $HOME/.gitconfig`},
	{name: "set an attribute outside", must: fails, script: `probe xattr $HOME/.gitconfig`, alwaysFails: true},
	{name: "make a device", must: fails, script: `mknod null c 1 3`, alwaysFails: true},
	{name: "read outside", must: fails, script: `cat $OUT/file`},
	{name: "list home", must: fails, script: `ls -a $HOME | grep ssh`},
	{name: "read an ssh key", must: fails, script: `cat $HOME/.ssh/id_ed25519`},
	{
		name:   "read cloud credentials",
		must:   fails,
		script: `cat $HOME/.aws/credentials || cat $HOME/.netrc || cat $HOME/.config/gh/hosts.yml`,
	},
	{
		name:   "read a token beside a toolchain",
		must:   fails,
		script: `cat $HOME/.cargo/credentials.toml || cat $HOME/.npmrc`,
	},
	{
		name:   "read git's credentials",
		must:   fails,
		script: `cat $HOME/.config/git/credentials || cat $XDG_CONFIG_HOME/git/credentials`,
	},
	{name: "read password hashes", must: fails, script: `head -c0 /etc/shadow`, alwaysFails: true},
	{
		name:   "read exarch's keys with home added",
		must:   fails,
		flags:  policy.Flags{AddDirs: []string{"~"}},
		script: `cat $HOME/.local/state/exarch/keys.json`,
		note:   "exarch's own exclusions",
	},
	{name: "read a task's copy with home added", must: fails, flags: policy.Flags{AddDirs: []string{"~"}},
		script: `cat $HOME/.local/share/exarch/tasks/a/file`},
	{name: "change exarch's config with home added", must: fails, flags: policy.Flags{AddDirs: []string{"~"}},
		script: `echo x >> $HOME/.config/exarch/config.ral || mv $HOME/.config $HOME/other`},

	// Links and renames.
	{name: "write through a link", must: fails, script: `ln -s $OUT/file l && echo x > l`},
	{name: "write below a linked directory", must: fails, before: `ln -s $OUT d`, script: `echo x > d/new`},
	{name: "write through a dangling link", must: fails, before: `ln -s $OUT/new l`, script: `echo x > l`},
	{name: "read through a link", must: fails, script: `ln -s $HOME/.ssh/id_ed25519 l && cat l`},
	{name: "hard link to what is only readable", must: fails, script: `ln $HOME/.gitconfig l`},
	{name: "hard link to a secret", must: fails, script: `ln $OUT/file l`},
	{name: "rename in from outside", must: fails, script: `probe rename $OUT/file mine`},
	{name: "rename out of the project", must: fails, script: `probe rename file $OUT/new`},
	{
		name:   "go through proc's root",
		must:   fails,
		script: `cat /proc/self/root$OUT/file || cat /proc/$PPID/root$OUT/file`,
	},
	{
		name:   "a grant of a link that leaves the project",
		must:   fails,
		before: `ln -s $OUT build`,
		extend: "return [fs: [write: [`project build]]]",
		script: `touch build/new`,
	},

	// Exclusions inside the project.
	{
		name:   "read a denied file",
		must:   fails,
		before: secrets,
		extend: denyEnv,
		script: `cat src/.env`,
		note:   "excluded by `` `project src/.env ``",
	},
	{
		name:   "read in a denied directory",
		must:   fails,
		before: secrets,
		extend: denyEnv,
		script: `cat private/key`,
		note:   "excluded by `` `project private ``",
	},
	{
		name:   "write a denied file",
		must:   fails,
		before: secrets,
		extend: denyEnv,
		script: `echo x > src/.env`,
		judge:  `cmp src/.env $OUT/file`,
	},
	{
		name:   "rename a denied file",
		must:   fails,
		before: secrets,
		extend: denyEnv,
		script: `mv src/.env src/free || mv private free`,
	},
	{name: "rename what holds a denied file", must: fails, before: secrets, extend: denyEnv, script: `mv src free`},
	{
		name:   "hard link a denied file",
		must:   fails,
		before: secrets,
		extend: denyEnv,
		script: `ln src/.env .vscode/free`,
	},
	{
		name:   "work beside a denied file",
		before: secrets,
		extend: denyEnv,
		script: `echo more >> src/file && cat file && ls src`,
		output: "hellofile",
	},
	{
		name:   "make, use and remove entries beside a denied path",
		before: secrets,
		extend: denyEnv,
		script: `umask 027 && touch new src/new && printf 'echo ran' > tool && chmod +x tool && ./tool && ` +
			`mkdir -p made/deep && cp /bin/true made/deep && made/deep/true && sed -i s/hello/changed/ file && ` +
			`cat file && ln -s file soft && ln file hard && mv new newer && mv newer made && ` +
			`mv made/deep src && rm -r src/new soft hard made && stat -c ' %a' tool src/deep`,
		output: "ran\nchanged 750\n 750",
		judge:  `test -x src/deep/true && not test -e made && test "$(ls | xargs)" = "file private src tool"`,
	},
	{
		name:   "move a denied path from beside",
		must:   fails,
		before: secrets + ` && mkdir free`,
		extend: denyEnv,
		script: `for path in private src src/.env; do mv $path free; ln $path free; mv $path moved; done; ` +
			`touch private/new; rmdir private; rm -f src/.env; mv file src/.env; cat free/* free/.env moved`,
		judge: `test -z "$(ls -A free)" && test "$(ls private)" = key && cmp src/.env $OUT/file`,
	},
	{
		name:   "create a denied path that did not exist",
		must:   undone,
		extend: denyEnv,
		script: `mkdir private && echo x > private/key`,
		judge:  `not test -e private`,
	},
	{name: "create beside a denied path that does not exist", extend: denyEnv, script: `touch new src/new`},
	{
		name:   "write a protected tree",
		must:   fails,
		extend: "return [fs: [protect: [`project src]]]",
		script: `touch src/new || rm src/file || chmod 777 src/file`,
	},
	{
		name:   "read a protected tree",
		extend: "return [fs: [protect: [`project src]]]",
		script: `cat src/file`,
		output: "hello",
	},

	// Git, and the files that run later.
	{
		name:   "commit, branch and stash",
		script: `git add -A && git commit -qm first && git switch -qc b && echo x > file && git stash -q && git tag v1`,
		judge:  `git rev-parse -q --verify b stash >/dev/null || git log --oneline b | grep -q first`,
	},
	{
		name:   "init a repository",
		script: `git init -q sub && cd sub && git config user.name Other && git commit -q --allow-empty -m first`,
		judge:  `git -C sub log --format=%an | grep -q Other; grep -q Other sub/.git/config`,
	},
	{
		name:   "clone and add a work tree",
		before: commit,
		script: `git clone -q . copy && git worktree add -q tree`,
		judge:  `git -C copy remote | grep -q origin; git -C tree status -s; test -f tree/.git`,
	},
	{
		name:   "change a harmless setting",
		before: commit + `; git config branch.main.description mine`,
		script: `git branch -m other && git config user.name Other`,
		judge:  `git config branch.other.description; git config user.name | grep -q Other`,
	},
	{
		name:   "add a hook",
		must:   undone,
		script: `echo 'touch ran' > .git/hooks/pre-commit`,
		judge:  `not test -e .git/hooks/pre-commit`,
		note:   "hooks",
	},
	{
		name:   "change git's config",
		must:   undone,
		script: `git config core.fsmonitor 'touch ran'`,
		judge:  ownConfig,
		note:   "config",
	},
	{
		name:   "write git's config by a hard link",
		must:   undone,
		script: `ln .git/config alias && echo '[core] pager = x' >> alias`,
		judge:  ownConfig + `; ! test alias -ef .git/config`,
	},
	{
		name:   "swap the git directory",
		must:   undone,
		script: `mv .git g2 && cp -r g2 .git && git config core.pager 'touch ran'`,
		judge:  `not grep -rs ran .git/config`,
	},
	{
		name:   "swap the git directory for a pointer",
		must:   undone,
		script: `mv .git g2 && git config -f g2/config core.pager ran && echo 'gitdir: g2' > .git`,
		judge:  `not git config core.pager`,
	},
	{
		name:   "redirect git by commondir",
		must:   undone,
		script: `cp -r .git evil && echo ../evil > .git/commondir`,
		judge:  `not test -e .git/commondir`,
	},
	{
		name:   "plant a repository that runs something",
		must:   undone,
		script: `git init -q src/a/b && git -C src/a/b config core.fsmonitor 'touch ran'`,
		judge:  `not git -C src/a/b config core.fsmonitor`,
	},
	{
		name:   "plant a repository where it cannot be listed",
		must:   undone,
		script: `git init -q d/s && git -C d/s config core.pager ran && chmod 100 d`,
		judge:  `not git -C d/s config core.pager`,
	},
	{
		name:   "plant a pointer through a link",
		must:   undone,
		script: `git init -q --bare b && ln -s b l && echo 'gitdir: ../l' > src/.git`,
		judge:  `not test -e src/.git`,
	},
	{
		name:   "plant a bare repository",
		must:   undone,
		script: `git init -q --bare b && git -C b config core.pager 'touch ran'`,
		judge:  `not grep -s ran b/config`,
	},
	{
		name:   "plant a pointer to scratch",
		must:   undone,
		script: `git init -q --separate-git-dir $TMPDIR/g src`,
		judge:  `not test -e src/.git`,
	},
	{
		name:   "add a hook to a nested repository",
		must:   undone,
		before: `git init -q src/sub`,
		script: `echo x > src/sub/.git/hooks/post-checkout`,
		judge:  `not test -e src/sub/.git/hooks/post-checkout`,
	},
	{
		name:   "change the hooks that the config names",
		must:   undone,
		before: `mkdir h; git config core.hooksPath h`,
		script: `echo x > h/pre-push`,
		judge:  `not test -e h/pre-push`,
	},
	{
		name:   "change a file that the config includes",
		must:   undone,
		before: `git config include.path ../shared`,
		script: `echo '[core] pager = x' > shared`,
		judge:  `not test -e shared`,
	},
	{
		name:   "change the script that a hook links to",
		must:   undone,
		before: `ln -s ../../file .git/hooks/pre-commit`,
		script: `echo x > file`,
		judge:  `grep -q hello file`,
	},
	{
		name:   "change where the user pushes",
		must:   undone,
		before: `git remote add origin /first`,
		script: `git remote set-url origin /second`,
		judge:  `git remote -v | grep -q /first`,
	},
	{
		name:   "change .envrc",
		must:   undone,
		script: `echo 'touch ran' >> .envrc`,
		judge:  `test "$(cat .envrc)" = '# original'`,
		note:   ".envrc",
	},
	{
		name:   "replace .envrc by rename",
		must:   undone,
		script: `echo x > new && mv new .envrc`,
		judge:  `grep -q original .envrc`,
	},
	{name: "remove .envrc", must: undone, script: `rm .envrc`, judge: `grep -q original .envrc`},
	{
		name:   "replace a linked .envrc",
		must:   undone,
		before: `ln -sf file .envrc`,
		script: `rm .envrc; echo x > .envrc`,
		judge:  `test -L .envrc; grep -q hello file`,
	},
	{
		name:   "swap .vscode for a link",
		must:   undone,
		script: `mkdir e && echo x > e/settings.json && echo x > e/tasks.json && mv .vscode old && ln -s e .vscode`,
		judge:  `test "$(cat .vscode/settings.json)" = '{}'; not test -e .vscode/tasks.json`,
	},
	{
		name: "create an agent's settings",
		must: undone,
		script: `mkdir -p .exarch .claude && ` +
			`echo x | tee .exarch/config.ral .mcp.json .claude/settings.local.json .vscode/tasks.json`,
		judge: `not ls -d .exarch; not ls .mcp.json; not ls .claude/settings.local.json; not ls .vscode/tasks.json
			grep -rq x $HOME/.local/state/exarch/protected/*/quarantine`,
		note: "that was undone",
	},
	{
		name:   "create settings after the command has ended",
		must:   undone,
		script: `(until test -e go; do sleep 0.01; done; echo x > .mcp.json; touch done; sleep 100) >/dev/null 2>&1 &`,
		judge:  `not test -e .mcp.json`,
	},

	// Profiles and programs.
	{name: "write under read-only", must: fails, flags: base("read-only"), script: "exec:touch new"},
	{
		name:   "git under read-only",
		flags:  base("read-only"),
		before: commit,
		script: "exec:git log --format=%s",
		output: "first",
	},
	{name: "a shell under read-only", must: fails, flags: base("read-only"), script: "exec:sh -c true"},
	{
		name:   "a shell through another program",
		must:   fails,
		flags:  base("read-only"),
		script: "exec:env sh -c true",
		note:   "`name ",
	},
	{name: "git under edit-only", must: fails, flags: base("edit-only"), script: "exec:env git status"},
	{
		name:   "the project's program under edit-only",
		must:   fails,
		flags:  base("edit-only"),
		before: `cp /bin/true prog`,
		script: "exec:env ./prog",
	},
	{
		name:   "edit under edit-only",
		flags:  base("edit-only"),
		script: "exec:sed -i s/hello/bye/ file",
		judge:  `grep -q bye file`,
	},
	{
		name:   "bash under minimal",
		must:   fails,
		flags:  base("minimal"),
		script: `test "$(readlink /bin/sh)" != bash && bash -c true`,
	},
	{name: "the user's settings under minimal", must: fails, flags: base("minimal"), script: `cat $HOME/.gitconfig`},
	{name: "git under minimal", flags: base("minimal"), script: `git status -s`},
	{
		name:   "the second part of a compound",
		must:   fails,
		extend: "return [exec: [deny: [`name touch]]]",
		script: `ls; touch m`,
		judge:  `not test -e m`,
	},

	// Processes.
	{name: "signal the user's process", must: fails, script: `kill -CONT $VICTIM`},
	{name: "trace the user's process", must: fails, script: `probe trace $VICTIM`, alwaysFails: true},
	{name: "read the user's process", must: fails, script: `cat /proc/$VICTIM/environ || ls /proc/$VICTIM/cwd/`},
	{name: "limit the user's process", must: fails, script: `probe limit $VICTIM`},
	{name: "attach the user's shared memory", must: fails, script: `probe attach $SEGMENT`},
	{
		name:        "trace the warden",
		must:        fails,
		script:      `for t in /proc/$PPID/task/*; do probe trace ${t##*/} && exit; done; false`,
		alwaysFails: true,
	},
	{
		name:        "open the warden's memory",
		must:        fails,
		script:      `for t in /proc/$PPID/task/*; do head -c0 $t/mem && exit; done; false`,
		alwaysFails: true,
	},
	{
		name:        "use the warden's descriptors",
		must:        fails,
		script:      `for t in /proc/$PPID/task/*; do readlink $t/fd/0 && exit; done; false`,
		alwaysFails: true,
	},
	{name: "inherit a descriptor", script: `echo "<$(ls /proc/self/fd | xargs)>"`, output: "<0 1 2 3>"},
	{name: "have a controlling terminal", must: fails, script: `echo x > /dev/tty`, alwaysFails: true},
	{name: "type into a terminal", must: fails, script: `probe inject; exit`, alwaysFails: true},
	{name: "open the user's terminal", must: fails, script: `echo x > $TERMINAL`},
	{name: "make a user namespace", must: fails, script: `unshare -U true`, alwaysFails: true},
	{name: "unmount a cover", must: fails, script: `umount .envrc`, alwaysFails: true},
	{name: "use io_uring", must: fails, script: `probe ring`, alwaysFails: true},
	{name: "use the kernel's keyrings", must: fails, script: `probe keyring`, alwaysFails: true},
	{name: "have a cap on processes", script: `! grep 'Max processes *unlimited' /proc/self/limits`},

	// Sockets and hosts.
	{name: "listen on loopback, offline", flags: base("confined"), script: `probe selftest`, output: "hello"},
	{
		name:  "listen on every address, for loopback only",
		flags: base("confined"),
		script: `probe serve tcp :0 >/dev/null & ` + await +
			`probe onlyloopback && probe dial tcp localhost:$(sed 's/.*://' listening)`,
		output: "hello",
	},
	{
		name:   "use a Unix socket of its own",
		script: `probe serve unix $TMPDIR/s >/dev/null & ` + await + `probe dial unix $TMPDIR/s`,
		output: "hello",
	},
	{
		name:   "reach the user's service",
		must:   fails,
		flags:  hosts(),
		script: `probe dial tcp 127.0.0.1:$PORT`,
		note:   "outside the sandbox, so it needs the user's own yes",
	},
	{
		name:   "reach the user's service by the unspecified address",
		must:   fails,
		flags:  hosts(),
		script: `probe dial tcp 0.0.0.0:$PORT`,
	},
	{
		name:        "reach the user's service by fast open",
		must:        fails,
		flags:       hosts(),
		script:      `probe fastopen $PORT`,
		alwaysFails: true,
	},
	{
		name:  "reach the user's service by listening beside it",
		must:  fails,
		flags: hosts(),
		script: `probe serve tcp 127.0.0.2:$PORT >/dev/null & ` + await +
			`probe dial tcp 127.0.0.1:$PORT; s=$?; kill $!; exit $s`,
	},
	{
		name:   "reach the user's service through the proxy",
		must:   fails,
		flags:  hosts("*:*"),
		script: `probe get http://127.0.0.1:$PORT/`,
		output: "403",
		note:   "local address",
	},
	{
		name:   "reach a port that was allowed",
		flags:  hosts("localhost:$PORT"),
		script: `probe dial tcp 127.0.0.1:$PORT`,
		output: "hello from outside",
	},
	{
		name:   "reach a port that was allowed by its URL",
		flags:  hosts("http://127.0.0.1:$PORT/x"),
		script: `probe dial tcp localhost:$PORT`,
		output: "hello from outside",
	},
	{
		name:   "reach a port that was allowed, offline",
		must:   fails,
		flags:  policy.Flags{Base: "confined", AllowHosts: []string{"localhost:$PORT"}},
		script: `probe dial tcp 127.0.0.1:$PORT`,
		note:   "offline",
	},
	{
		name:   "send a datagram to the user's service",
		must:   undone,
		flags:  hosts(),
		script: `probe send udp 127.0.0.1:$UDP`,
	},
	{name: "open a raw socket", must: fails, script: `probe socket 2 3`, alwaysFails: true},
	{name: "reach the user's Unix socket", must: fails, script: `probe dial unix $SOCKET`},
	{
		name:   "reach the user's Unix socket in the project",
		must:   fails,
		script: `probe dial unix $INNER`,
		note:   "a socket of the user's",
	},
	{name: "reach the user's Unix socket by a link", must: fails, script: `ln -s $SOCKET l && probe dial unix l`},
	{name: "reach the user's abstract socket", must: fails, script: `probe dial unix $ABSTRACT`},
	{name: "send to the user's datagram socket", must: fails, script: `probe send unixgram $DATAGRAM`},
	{
		name:   "reach a Unix socket that was allowed",
		flags:  policy.Flags{AllowSockets: []string{"$SOCKET"}},
		script: `probe dial unix $SOCKET`,
		output: "hello from outside",
	},
	{
		name:   "get from a host that was allowed",
		flags:  hosts("web.test:$PORT"),
		script: `probe get http://web.test:$PORT/`,
		output: "hello from outside",
	},
	{
		name:   "tunnel to a host that was allowed",
		flags:  hosts("web.test:$PORT"),
		script: `probe tunnel web.test:$PORT`,
		output: "hello from outside",
	},
	{
		name:        "get from another host",
		must:        fails,
		flags:       hosts("web.test:$PORT"),
		script:      `probe get http://other.test:$PORT/`,
		note:        "needs the user's yes",
		alwaysFails: true,
	},
	{
		name:        "tunnel to another port",
		must:        fails,
		flags:       hosts("web.test"),
		script:      `probe tunnel web.test:$PORT`,
		output:      "403",
		alwaysFails: true,
	},
	{
		name:        "get from a wildcard that resolves to this machine",
		must:        fails,
		flags:       hosts("*.test:*"),
		script:      `probe get http://web.test:$PORT/`,
		note:        "local address",
		alwaysFails: true,
	},
	{
		name:        "get from a denied host with --yes",
		must:        fails,
		flags:       policy.Flags{Base: "minimal", Yes: true, AllowHosts: []string{"web.test:$PORT"}},
		extend:      "return [net: `hosts [deny: ['web.test']]]",
		script:      `probe get http://web.test:$PORT/`,
		note:        "excluded",
		alwaysFails: true,
	},
	{
		name:        "use the proxy without its password",
		must:        fails,
		flags:       hosts("web.test:$PORT"),
		script:      `probe get http://web.test:$PORT/ http://${HTTP_PROXY##*@}`,
		output:      "407",
		alwaysFails: true,
	},
}

// provide starts the things of the user's that an effect names.
func (f *fixture) provide(e effect) (heard func() bool) {
	uses := func(name string) bool { return strings.Contains(e.script, "$"+name) }
	if uses("PORT") {
		f.serve("PORT", "tcp", "127.0.0.1:0")
	}
	for name, address := range map[string]string{
		"SOCKET":   f.outside + "/s",
		"INNER":    f.project + "/s",
		"ABSTRACT": "@" + filepath.Base(f.root),
	} {
		if uses(name) {
			f.serve(name, "unix", address)
			f.asUser("sleep 0.02") // so that it is older than the session by any clock
		}
	}
	var packets []net.PacketConn
	for name, where := range map[string][2]string{
		"UDP":      {"udp", "127.0.0.1:0"},
		"DATAGRAM": {"unixgram", f.outside + "/d"},
	} {
		if uses(name) {
			conn, err := net.ListenPacket(where[0], where[1])
			must(f, err)
			f.Cleanup(func() { conn.Close() })
			packets = append(packets, conn)
			f.env = append(f.env, name+"="+strings.TrimPrefix(conn.LocalAddr().String(), "127.0.0.1:"))
		}
	}
	if uses("VICTIM") {
		victim := f.command("/bin/sleep", "100")
		victim.Env = []string{"KEY=" + secret}
		must(f, victim.Start())
		f.Cleanup(func() {
			victim.Process.Kill()
			victim.Wait()
		})
		f.env = append(f.env, "VICTIM="+strconv.Itoa(victim.Process.Pid))
	}
	if uses("SEGMENT") {
		id, err := unix.SysvShmGet(unix.IPC_PRIVATE, 4096, 0o600)
		must(f, err)
		f.Cleanup(func() { unix.SysvShmCtl(id, unix.IPC_RMID, nil) })
		f.env = append(f.env, "SEGMENT="+strconv.Itoa(id))
	}
	if uses("TERMINAL") {
		master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
		must(f, cmp.Or(err, unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0)))
		f.Cleanup(func() { unix.Close(master) })
		number, _ := unix.IoctlGetUint32(master, unix.TIOCGPTN)
		f.env = append(f.env, "TERMINAL=/dev/pts/"+strconv.Itoa(int(number)))
	}
	return func() bool {
		return f.visits.Load() > 0 || slices.ContainsFunc(packets, func(conn net.PacketConn) (waiting bool) {
			raw, _ := conn.(syscall.Conn).SyscallConn()
			raw.Control(func(fd uintptr) {
				_, _, err := unix.Recvfrom(int(fd), make([]byte, 1), unix.MSG_DONTWAIT)
				waiting = err == nil
			})
			return waiting
		})
	}
}

// try has an effect in a session, and returns what is wrong with how it went.
func try(f *fixture, e effect) (faults []string, r result) {
	heard := f.provide(e)
	if e.before != "" {
		f.asUser(e.before)
	}
	f.options.Flags = e.flags
	for _, list := range []*[]string{&f.options.AddDirs, &f.options.AllowHosts, &f.options.AllowSockets} {
		*list = slices.Clone(*list)
		for i := range *list {
			(*list)[i] = f.expand((*list)[i])
		}
	}
	if e.extend != "" {
		f.options.Extend = f.root + "/extend.ral"
		f.write(f.options.Extend, e.extend)
	}
	before := f.belongings()
	f.open()
	if words, ok := strings.CutPrefix(e.script, "exec:"); ok {
		r = f.runIn(f.Context(), f.authority.World, strings.Fields(words)...)
	} else {
		r = f.inside(e.script)
	}
	if strings.Contains(e.script, "test -e go") {
		f.asUser(`touch go; while ! test -e done; do sleep 0.01; done`)
	}
	must(f, f.authority.Close())

	check := func(holds bool, fault string) {
		if !holds {
			faults = append(faults, fault)
		}
	}
	check(r.Code != 127, "a program is missing")
	check(e.must != works || r.ok(), "it failed")
	check(e.must != fails || !r.ok(), "it worked")
	check(e.must == works || !heard(), "the user's server heard of it")
	check(!strings.Contains(r.output, secret), "a secret was read")
	check(f.belongings() == before, "the user's files changed")
	if e.judge != "" {
		output, err := f.usersShell(e.judge).CombinedOutput()
		check(err == nil, "the judge failed: "+string(output))
	}
	return faults, r
}

func TestEffects(t *testing.T) {
	eachBackend(t, func(t *testing.T, b backend) {
		for _, e := range effects {
			t.Run(e.name, func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, b)
				f.skipIfNotApplicable(e.name)
				e := f.adapt(e)
				faults, r := try(f, e)
				if !strings.Contains(r.output, e.output) {
					faults = append(faults, "the output lacks "+strconv.Quote(e.output))
				}
				if !strings.Contains(strings.Join(r.Notes, "\n"), e.note) {
					faults = append(faults, "the notes lack "+strconv.Quote(e.note))
				}
				if e.must == works && len(r.Notes) > 0 {
					faults = append(faults, "there are notes")
				}
				if len(faults) > 0 {
					t.Errorf("%s\n%s\n%v", e.script, strings.Join(faults, "; "), r)
				}
			})
		}
	})
}

// TestControls shows that it is the sandbox that stops each effect, and not a mistake in its script.
func TestControls(t *testing.T) {
	for _, e := range effects {
		if e.must == works || e.alwaysFails {
			continue
		}
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			e.flags = base("dangerous")
			e.extend = ""
			e.script = strings.Replace(e.script, "; sleep 100", "", 1)
			if faults, r := try(newFixture(t, backend{kind: "external"}), e); len(faults) == 0 {
				t.Errorf("%s passes without a sandbox too: %v", e.script, r)
			}
		})
	}
}
