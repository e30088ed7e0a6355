package main

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// withPortTest gives a project under Landlock a test that holds a port for a moment, and returns a listener on that.
func withPortTest(t *testing.T) (*copyRig, net.Listener) {
	t.Parallel()
	r := &copyRig{taskRig: newTaskRig(t), sandbox: "landlock"}
	// The kernel gives no other test a port as low as these.
	var listener net.Listener
	port := 0
	for listener == nil {
		port = 20000 + rand.IntN(10000)
		listener, _ = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	}
	t.Cleanup(func() { listener.Close() })
	r.verifyByConfig()
	const serve = "import socket, time\ns = socket.create_server(('127.0.0.1', %d))\ntime.sleep(0.3)\n"
	r.write("serve.py", fmt.Sprintf(serve, port))
	r.user(checkScript + "echo 'python3 serve.py' > tests/port; " + commitAsUser)
	return r, listener
}

func TestTasksThatShareTheMachinesPortsTakeTurnsToVerify(t *testing.T) {
	r, listener := withPortTest(t)
	listener.Close()
	r.exarch(0, "wait", r.begin("echo 1 > a"), r.begin("echo 1 > b"), r.begin("echo 1 > c"), r.begin("echo 1 > d"))
}

func TestAFailureForAPortThatIsTakenIsNoOldFailure(t *testing.T) {
	r, _ := withPortTest(t)
	id := r.finished(3, "echo 'raise SystemExit(1)' > serve.py")
	if v := r.task(id).Verification; len(v.AlreadyFailing) > 0 || len(v.Doubts) == 0 {
		t.Errorf("%+v", v)
	}
}
