package secret

import (
	"net/url"
	"strings"
)

// A known is a value to hide, and the name that its marker shows.
type known struct {
	name  string
	value Value
}

// An index finds any number of known values in one pass over a text. The zero value is empty.
type index struct {
	all []known
	// byStart has the values by a hash of their first four bytes, and starts has a bit for each of those hashes.
	byStart map[uint16][]known
	starts  [1 << 16 / 64]uint64
	// hasSigns says that some value has a character which programs escape.
	hasSigns bool
}

func startHash(text string) uint16 {
	const spread = 0x9E3779B1
	four := uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
	return uint16(four * spread >> 16)
}

// add ignores a value that is there already. The value has at least [shortest] bytes.
func (x *index) add(name, value string) {
	hash := startHash(value)
	for _, k := range x.byStart[hash] {
		if k.value.Reveal() == value {
			return
		}
	}
	if x.byStart == nil {
		x.byStart = map[uint16][]known{}
	}
	k := known{name: name, value: New(value)}
	x.all = append(x.all, k)
	x.hasSigns = x.hasSigns || url.QueryEscape(value) != value
	x.byStart[hash] = append(x.byStart[hash], k)
	x.starts[hash/64] |= 1 << (hash % 64)
}

// find appends the places of the known values in text.
func (x *index) find(spans []span, text string) []span {
	if len(x.all) == 0 {
		return spans
	}
	for at := 0; at+shortest <= len(text); at++ {
		hash := startHash(text[at : at+4])
		if x.starts[hash/64]&(1<<(hash%64)) == 0 {
			continue
		}
		for _, k := range x.byStart[hash] {
			value := k.value.Reveal()
			end := at + len(value)
			if strings.HasPrefix(text[at:], value) && (len(value) >= wholeWordBelow || isWhole(text, at, end)) {
				spans = append(spans, span{start: at, end: end, name: k.name})
			}
		}
	}
	return spans
}

func isWhole(text string, start, end int) bool {
	return startsWord(text, start) && (end == len(text) || !isAlphanumeric(text[end]))
}
