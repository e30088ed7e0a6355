//go:build unix

package main

import (
	"os/exec"
	"testing"
)

func TestVerifyReviewAndReportInTheTerminal(t *testing.T) {
	c := newConsole(t,
		call("echo 'test: {}' > .gitlab-ci.yml"), say("Added."),
		call("review-finding [file: .gitlab-ci.yml, line: 1, severity: low, title: 'It runs nothing', detail: '']"),
		say("Reviewed."),
	).window(100, 40)
	commit := exec.Command("sh", "-c",
		"git init -q && git -c user.name=t -c user.email=t@example.com commit -qm first --allow-empty")
	commit.Dir = c.project
	c.must(commit.Run())

	c.open("--verify", "test -f .gitlab-ci.yml").enter("add CI", "! CI files changed: .gitlab-ci.yml")
	c.enter("/review", ".gitlab-ci.yml:1: low · not tried", "│ It runs nothing", "1 finding")
	c.enter("/verify nowhere", "no such commit")
	c.enter("/verify", "\n· verification passed")
	c.enter("/report pr.md", "saved ")
}
