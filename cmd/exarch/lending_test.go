//go:build unix

package main

import (
	"strings"
	"testing"
)

func TestACommandOutsideIsShownExactlyAndAskedAboutEachTime(t *testing.T) {
	const command = `outside sh ./deploy.sh 'two words' "a\nb"`
	c := newConsole(t, call("%s", command), call("%s", command), say("over")).window(120, 50)
	c.write("deploy.sh", `echo "$1" >> "$HOME/deployed"; cp "$HOME/deployed" seen`)
	c.open("--yes").Type("go\r")
	c.await(`outside sh ./deploy.sh "two words" "a\nb"`, "warning: the agent can change", "Yes, once")
	c.lacks("this session")
	c.answer("Allow this?", "y")
	c.await("you said yes")
	c.answer("Allow this?", "n")
	c.await("over")
	c.hasFile("seen", "two words\n")
}

func TestAWithheldDatabaseIsOffered(t *testing.T) {
	const password = "Hw72nqLx0s"
	run := call("sh test.sh")
	c := newConsole(t, run, run, run, call("sh -c 'echo \"later $DATABASE_URL\" > later'"), run, say("over"))
	c.window(120, 50)
	c.write("test.sh", `echo "${DATABASE_URL:?}" >> seen`)
	cmd := c.command("--trust")
	cmd.Env = append(cmd.Env, "DATABASE_URL=postgres://app:"+password+"@localhost/app")
	c.start(cmd)
	c.await(idle)
	c.Type("go\r")

	// A yes for once is for the command that failed. It is asked again after that.
	c.await("env DATABASE_URL", "for: sh test.sh")
	c.answer("Allow this?", "y")
	c.await("you said yes, once")
	c.answer("Allow this?", "s")
	c.await("over")

	line := "postgres://app:" + password + "@localhost/app\n"
	c.hasFile("seen", line+line)
	c.hasFile("later", "later "+line)
	body := string(c.sent().Body)
	if strings.Contains(body, password) || !strings.Contains(body, "the user has now allowed it") {
		t.Errorf("the model was sent %s", body)
	}
}

func TestTheUserSendsTheirOwnCommandsOutput(t *testing.T) {
	c := newConsole(t, say("seen it")).open()
	c.Type("/send\r")
	c.await("run a command with ! first")
	c.enter(keyCtrlC+"!sh -c 'echo checks $((6*7)) failed; exit 3'", "checks 42 failed", "exit 3")
	c.enter("/send why is this", "seen it")
	c.sent("why is this", "$ sh -c", "checks 42 failed", "(exit status 3)")
}
