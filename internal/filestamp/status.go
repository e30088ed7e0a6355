package filestamp

// An ID is the same under all of a file's names. It is zero where the system does not tell.
type ID struct{ Device, Inode uint64 }

// A Status is what the system says of a file, beyond fs.FileInfo.
type Status struct {
	ID
	Links       uint64 // how many names it has
	Changed     int64  // in nanoseconds since 1970; unlike the time of modification, no program can set it
	User, Group int    // -1 where files have none
}
