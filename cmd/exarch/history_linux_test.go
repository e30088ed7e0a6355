package main

import "testing"

func TestATasksGitShowsNoDeniedFileFromHistory(t *testing.T) {
	onBothSandboxes(t, func(r *copyRig) {
		r.user(makeSecrets + "echo quiet > own.key; touch -d yesterday own.key; " + commitAsUser)
		r.write("../key.ral", "return [fs: [deny: [`absolute '"+r.project+"/own.key']]]")
		flags := append(denySecrets(r.rig), "--restrict", r.project+"/../key.ral")
		id := r.begin("git log -p | grep -e hush -e quiet -e key.differ", flags...)
		r.expect(id, `STDOUT:\nBinary files .*own.key differ\nBinary files .*secrets/key differ\nEXIT: 0`)
	})
}
