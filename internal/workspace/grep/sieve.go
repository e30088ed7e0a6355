package grep

import "encoding/binary"

// A sieve looks for several needles in one pass, and skips most of the text.
//
// It reads four bytes at every stride. The stride is so short that one such
// probe falls wholly within any occurrence of a needle, so a probe need only be
// compared with the needles' own runs of four bytes.
type sieve struct {
	stride int
	slots  [1 << slotBits]uint16 // by the hash of a run: its first entry, or 0
	runs   []run                 // from 1
}

type run struct {
	needle
	offset int
	next   uint16
}

const (
	probeSize = 4
	slotBits  = 13
	maxStride = 15
	// probeCost is in the units of cost.
	probeCost = 0.025
)

// slot gives ASCII's two cases the same hash.
func slot(text []byte) uint32 {
	return (binary.LittleEndian.Uint32(text) | 0x20202020) * 0x9e3779b1 >> (32 - slotBits)
}

// strideFor is below 1 if the needles are too short for a sieve, or too many.
func strideFor(needles []needle) int {
	stride := min(maxStride, 1<<slotBits/16/max(1, len(needles)))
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
			s.runs = append(s.runs, run{n, offset, s.slots[at]})
			s.slots[at] = uint16(len(s.runs) - 1)
		}
	}
	return s
}

// index gives an offset within the first line of data that has a needle, or len(data).
func (s *sieve) index(data []byte) int {
	for at := s.skip(data, 0); at+probeSize <= len(data); at = s.skip(data, at+s.stride) {
		for i := s.slots[slot(data[at:])]; i != 0; i = s.runs[i].next {
			if r := &s.runs[i]; r.offset <= at && r.starts(data[at-r.offset:]) {
				return at
			}
		}
	}
	return len(data)
}

// skip passes over the probes that no needle has, four at a time, and may stop early.
// The array and the mask let the compiler leave out every check of bounds.
func (s *sieve) skip(data []byte, at int) int {
	stride := uint(s.stride) & maxStride
	slots := &s.slots
	second := stride
	third := 2 * stride & 31
	fourth := 3 * stride & 63
	for ; at+80 <= len(data); at += 4 * int(stride) {
		w := (*[80]byte)(data[at:])
		if slots[slot(w[:])]|slots[slot(w[second:second+4])]|slots[slot(w[third:third+4])]|slots[slot(w[fourth:fourth+4])] != 0 {
			break
		}
	}
	return at
}
