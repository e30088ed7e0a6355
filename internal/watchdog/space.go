package watchdog

// Space says how many bytes are free on the disk that holds a path, and how many it has. It may not be known.
func Space(path string) (free, size int64, known bool) {
	bytes := read(path)[space]
	return bytes.free, bytes.size, bytes.size > 0
}
