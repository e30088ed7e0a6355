package warden

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

// openCalls gives the position of the flags among each call's arguments.
var openCalls = map[uint32]uint32{unix.SYS_OPENAT: 2}

var olderMetadataCalls map[uint32]metadataCall

var olderWriteCalls map[uint32]writeCall
