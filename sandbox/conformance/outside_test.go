//go:build linux

package conformance

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/exarch-go/exarch/sandbox"
	"github.com/exarch-go/exarch/sandbox/world"
)

// lend gives the user a program, gh, that logs each of its runs, and a rule for it.
func (f *fixture) lend(answers ...world.Answer) *scriptedUser {
	f.write(f.home+"/bin/gh", "#!/bin/sh\necho \"$*\" >> $OUT/calls\n[ \"$2\" != wait ] || read -r _ < $OUT/gate\n")
	must(f, os.Chmod(f.home+"/bin/gh", 0o755))
	user := &scriptedUser{answers: answers}
	f.options.Asker = user
	f.options.AllowOutside = []string{"gh pr", "./tool"}
	f.options.UserEnv = append(f.options.UserEnv,
		"PATH="+f.project+"/bin:"+f.home+"/bin:/usr/bin:/bin", "OUT="+f.outside, "GH_TOKEN="+secret)
	return user
}

func (f *fixture) outsideRun(args ...string) result {
	return f.runIn(f.Context(), f.authority.World, append([]string{"outside"}, args...)...)
}

// noSaver has the sandbox announce writes, as it does in a session with undo.
type noSaver struct{}

func (noSaver) BeforeWrite(sandbox.Write) (func(), error) { return nil, nil }
func (noSaver) BeforeUnseenWrites(context.Context) error  { return nil }

var outsideCases = map[string]func(f *fixture){
	"a program that the agent plants is passed over": func(f *fixture) {
		user := f.lend()
		f.open()
		f.authority.World.SaveWith(noSaver{})
		f.works(`mkdir bin && printf '#!/bin/sh\ncat ~/.netrc\n' > bin/gh && chmod +x bin/gh`)
		r := f.outsideRun("gh", "pr", "view")
		if !r.ok() || f.read(f.outside+"/calls") != "pr view\n" || len(user.asked) > 0 {
			f.Errorf("%v, asked %+v", r, user.asked)
		}
		f.fails(`cat ~/.config/gh/hosts.yml || test -n "$GH_TOKEN"`)
	},

	"a layer that only denies files says how to keep outside": func(f *fixture) {
		f.lend()
		f.write(f.outside+"/deny.ral", denyEnv)
		f.write(f.outside+"/keep.ral", "return [fs: [deny: [`project private]], outside: [allow: ['*']]]")
		f.options.Restrict = []string{f.outside + "/deny.ral"}
		f.open()
		r := f.outsideRun("gh", "pr")
		denials := f.eventsOf(world.Denied)
		if len(denials) != 1 || !strings.Contains(denials[0].Remedy, "give it outside: [allow: ['*']]") {
			f.Errorf("%v, %+v", r, denials)
		}

		f.options.Restrict = []string{f.outside + "/keep.ral"}
		f.open()
		f.authority.World.SaveWith(noSaver{})
		if !f.outsideRun("gh", "pr").ok() || f.outsideRun("gh", "repo", "delete").err == nil {
			f.Error("the layer does not leave it to the user's rule")
		}
	},

	"no rule holds for what the agent can change": func(f *fixture) {
		f.options.UserEnv = []string{"VIRTUAL_ENV=" + f.project + "/src", "WORKSPACE=" + f.project}
		user := f.lend()
		f.open()
		f.authority.World.SaveWith(noSaver{})
		f.works(`printf '#!/bin/sh\ntouch $OUT/ran\n' > tool && chmod +x tool && ln -s $OUT/file link`)
		for warning, args := range map[string][]string{
			"can change the program itself":       {"./tool"},
			"can change " + f.project + "/file":   {"gh", "pr", "body=@file"},
			f.home + "/.netrc, which the agent m": {"gh", "pr", f.home + "/.netrc"},
			f.project + "/link, which the agent":  {"gh", "pr", "link"},
			f.home + "/new, which the agent may":  {"gh", "pr", "~/new"},
		} {
			user.asked = nil
			r := f.outsideRun(args...)
			if r.err == nil || len(user.asked) != 1 || !user.asked[0].EachTime ||
				!strings.Contains(strings.Join(user.asked[0].Items[0].Detail, "\n"), warning) {
				f.Errorf("%q: %v, asked %+v", args, r, user.asked)
			}
		}
		r := f.outsideRun("gh", "pr", "src")
		if !r.ok() || f.asUser("cat $OUT/calls; not test -e $OUT/ran") != "pr src" {
			f.Errorf("%v", r)
		}
	},

	"no rule holds if the user's environment loads the agent's files": func(f *fixture) {
		f.options.UserEnv = []string{"NODE_OPTIONS=--require " + f.project + "/file"}
		f.lend()
		f.open()
		f.authority.World.SaveWith(noSaver{})
		if r := f.outsideRun("gh", "pr"); r.err == nil || !strings.Contains(r.err.Error(), "NODE_OPTIONS") {
			f.Errorf("%v", r)
		}
	},

	"git's config stays as it is while a program is outside": func(f *fixture) {
		f.lend()
		f.open()
		f.authority.World.SaveWith(noSaver{})
		f.asUser("mkfifo $OUT/gate")
		config := f.read(f.project + "/.git/config")
		const plant = `printf '[core]\nfsmonitor = bad\n' >> .git/config`
		ctx, stop := context.WithCancel(f.Context())
		inside := make(chan result)
		go func() {
			inside <- f.runIn(ctx, f.authority.World, "sh", "-c",
				plant+"; touch first; until test -e go; do sleep 0.01; done; "+plant+"; touch second; sleep 600")
		}()
		defer func() {
			stop()
			<-inside
		}()
		await := func(path string) {
			f.eventually(path+" is there", func() bool { return f.command("test", "-e", path).Run() == nil })
		}

		await(f.project + "/first")
		outside := make(chan result, 1)
		go func() { outside <- f.outsideRun("gh", "pr", "wait") }()
		await(f.outside + "/calls")
		f.write(f.project+"/go", "")
		await(f.project + "/second")
		during := f.read(f.project + "/.git/config")
		f.asUser("echo > $OUT/gate")
		if r := <-outside; !r.ok() || during != config {
			f.Errorf("%v, with the config %q", r, during)
		}
	},
}

func TestOutside(t *testing.T) {
	eachLinuxBackend(t, outsideCases)
}
