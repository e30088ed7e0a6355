#!/usr/bin/env bash
# Reproduces the figures in docs/performance.md, but for those beside other agents.
# It takes a few minutes on an idle machine, and needs python3, bash, ripgrep and bubblewrap.
set -euo pipefail
cd "$(dirname "$0")/.."

bench() { go test "$1" -run '^$' -bench "$2" -benchtime "$3" "${@:4}" | grep '^Benchmark'; }

bench ./bench Language 30x
bench ./bench Check 1000x
bench ./cmd/exarch Interfaces 9x
bench ./cmd/exarch '200Children|Resume' 5x
bench ./cmd/exarch ExitWithTrees 1x
bench ./cmd/exarch 2000Steps 1x
bench ./cmd/exarch 'FirstCall|Builds' 7x -timeout 30m # needs npm and cargo, and their registries
bench ./cmd/exarch Verdict 5x
bench ./cmd/exarch 'TaskStart|Ps' 15x
bench ./cmd/exarch 50Tasks 1x
bench ./cmd/exarch TerminalKey 200x
bench ./cmd/exarch TerminalStart 21x
bench ./cmd/exarch TerminalAttach 21x
bench ./cmd/exarch TerminalBoard 200x
bench ./cmd/exarch TerminalIdle 10x
bench ./sandbox/conformance Start 50x # with EXARCH_TEST_FULL=1, also a container and a virtual machine
bench ./internal/rules Rules 1s
bench ./internal/workspace Grep 21x
bench ./internal/workspace 'Step|Index' 200x
bench ./internal/ready 'Stage|Make' 5x
bench ./internal/provider . 1s -cpu 1
bench ./internal/budget . 1s -cpu 1
