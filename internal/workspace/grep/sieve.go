package grep

import "encoding/binary"

// A sieve looks for several needles in one pass, and skips most of the text.
//
// It reads four bytes at every stride. The stride is so short that one such
// probe falls wholly within any occurrence of a needle, so a probe need only be
// compared with the needles' own runs of four bytes.
type sieve struct {
	stride int
	slots  [1 << slotBits]uint16 // by the hash of a run: the index of the first with that hash, or 0
	runs   []run                 // from 1
}

// A run is the four bytes at an offset in a needle.
type run struct {
	needle
	offset int
	next   uint16 // the index of the next run with the same hash, or 0
}

const (
	probeSize = 4
	slotBits  = 13
	maxRuns   = (1 << slotBits) / 16 // keeps most slots empty
	maxStride = 15
	// probeCost is in the units of cost.
	probeCost = 0.025
)

// slot hashes the first four bytes of text. It gives ASCII's two cases the same hash.
func slot(text []byte) uint32 {
	const (
		lowerCaseBits = 0x20202020
		goldenRatio   = 0x9e3779b1 // the usual multiplier for spreading bits
	)
	folded := binary.LittleEndian.Uint32(text) | lowerCaseBits
	return (folded * goldenRatio) >> (32 - slotBits)
}

// strideFor is below 1 if the needles are too short for a sieve, or too many.
func strideFor(needles []needle) int {
	stride := min(maxStride, maxRuns/len(needles))
	for _, n := range needles {
		stride = min(stride, len(n.text)-probeSize+1)
	}
	return stride
}

func newSieve(needles []needle) *sieve {
	s := &sieve{stride: strideFor(needles), runs: make([]run, 1)}
	for _, n := range needles {
		for offset := range s.stride {
			at := slot(n.text[offset:])
			s.runs = append(s.runs, run{needle: n, offset: offset, next: s.slots[at]})
			s.slots[at] = uint16(len(s.runs) - 1)
		}
	}
	return s
}

// index returns an offset within the first line of data that has a needle, or len(data).
func (s *sieve) index(data []byte) int {
	at := s.skip(data, 0)
	for at+probeSize <= len(data) {
		for i := s.slots[slot(data[at:])]; i != 0; i = s.runs[i].next {
			if r := &s.runs[i]; r.offset <= at && r.starts(data[at-r.offset:]) {
				return at
			}
		}
		at = s.skip(data, at+s.stride)
	}
	return len(data)
}

// skip passes over the probes that no needle has, four at a time, and may stop early.
func (s *sieve) skip(data []byte, at int) int {
	// The masks change no value. With the array, they let the compiler leave out every check of bounds.
	const windowSize = 80
	stride := uint(s.stride) & maxStride
	second := stride
	third := (2 * stride) & 31
	fourth := (3 * stride) & 63
	slots := &s.slots
	for at+windowSize <= len(data) {
		window := (*[windowSize]byte)(data[at:])
		anyRun := slots[slot(window[:])]
		anyRun |= slots[slot(window[second:second+probeSize])]
		anyRun |= slots[slot(window[third:third+probeSize])]
		anyRun |= slots[slot(window[fourth:fourth+probeSize])]
		if anyRun != 0 {
			break
		}
		at += 4 * int(stride)
	}
	return at
}
