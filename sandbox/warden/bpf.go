//go:build linux && (amd64 || arm64)

package warden

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The offsets of the fields in a struct seccomp_data, which is what a filter reads.
const (
	offsetOfCall      = 0
	offsetOfArch      = 4
	offsetOfArguments = 16
	argumentSize      = 8
)

// fail is the action that makes a call fail with an error.
func fail(errno unix.Errno) uint32 { return unix.SECCOMP_RET_ERRNO | uint32(errno) }

// ret is the instruction that ends the filter with an action.
func ret(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

// load is the instruction that reads a word of the call's data.
func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func and(mask uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask}
}

// jump is the instruction that compares the word with a value, and skips so many instructions if true, or if false.
func jump(comparison uint16, value uint32, ifTrue, ifFalse int) unix.SockFilter {
	code := unix.BPF_JMP | comparison | unix.BPF_K
	return unix.SockFilter{Code: code, K: value, Jt: uint8(ifTrue), Jf: uint8(ifFalse)}
}

// A test compares the low half of an argument, under a mask, with a value.
type test struct {
	argument    uint32
	mask, value uint32
	equal       bool
}

func is(argument, value uint32) test {
	return test{argument: argument, mask: math.MaxUint32, value: value, equal: true}
}

func isNot(argument, value uint32) test {
	return test{argument: argument, mask: math.MaxUint32, value: value}
}

func hasAny(argument, bits uint32) test { return test{argument: argument, mask: bits} }

// under narrows a test to some of the argument's bits.
func (t test) under(mask uint32) test {
	t.mask = mask
	return t
}

// A filter is a seccomp program in the making. The first rule that matches decides; if none does, the call is allowed.
type filter struct {
	calls []uint32 // in the order of their first rules
	rules map[uint32][]unix.SockFilter
}

// on adds a rule that applies when all its tests hold.
func (f *filter) on(call, action uint32, tests ...test) {
	const instructionsPerTest = 3
	if f.rules[call] == nil {
		f.calls = append(f.calls, call)
	}
	for i, t := range tests {
		// A test that fails skips the later tests and the action.
		laterTests := len(tests) - 1 - i
		skip := laterTests*instructionsPerTest + 1
		check := jump(unix.BPF_JEQ, t.value, 0, skip)
		if !t.equal {
			check = jump(unix.BPF_JEQ, t.value, skip, 0)
		}
		f.rules[call] = append(f.rules[call], load(offsetOfArguments+argumentSize*t.argument), and(t.mask), check)
	}
	f.rules[call] = append(f.rules[call], ret(action))
}

func (f *filter) always(action uint32, calls ...uint32) {
	for _, call := range calls {
		f.on(call, action)
	}
}

func (f *filter) assemble() []unix.SockFilter {
	program := []unix.SockFilter{
		// Another architecture numbers its calls differently.
		load(offsetOfArch),
		jump(unix.BPF_JEQ, auditArch, 1, 0),
		ret(unix.SECCOMP_RET_KILL_PROCESS),

		load(offsetOfCall),
		jump(unix.BPF_JGT, lastKnownCall, 0, 1),
		ret(fail(unix.ENOSYS)),
	}
	for _, call := range f.calls {
		body := append(slices.Clip(f.rules[call]), ret(allow))
		program = append(program, jump(unix.BPF_JEQ, call, 0, len(body)))
		program = append(program, body...)
	}
	return append(program, ret(allow))
}

// installFilter filters the calling thread, and returns the descriptor on which its referred calls arrive.
func installFilter(program []unix.SockFilter) (int, error) {
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	install := func(flags uintptr) (uintptr, unix.Errno) {
		flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP,
			unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
		return fd, errno
	}
	// From Linux 5.19, a signal need not make a call that was carried out start again.
	fd, errno := install(unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errno == unix.EINVAL {
		fd, errno = install(0)
	}
	switch errno {
	case 0:
		return int(fd), nil
	case unix.EBUSY:
		return -1, fmt.Errorf("another sandbox already supervises this process's system calls (%w)", errno)
	}
	return -1, fmt.Errorf("installing a seccomp filter: %w", errno)
}
