//go:build !unix

package eval

import "os"

// hasUnread cannot tell here, so unread data counts as written after the reader ended.
func hasUnread(*os.File) bool { return false }
