package tailbuf

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestKeepsWhatTheWholeStreamWouldGive(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		headSize := random.IntN(8)
		tailSize := random.IntN(12)
		buffer := NewWithHead(headSize, tailSize)
		var stream []byte
		for range 20 {
			piece := make([]byte, random.IntN(1+random.IntN(30)))
			for i := range piece {
				piece[i] = byte(len(stream) + i)
			}
			if n, err := buffer.Write(piece); n != len(piece) || err != nil {
				t.Fatalf("Write took %d of %d bytes: %v", n, len(piece), err)
			}
			stream = append(stream, piece...)
			check(t, buffer, stream, random.IntN(25))
		}
	}
}

func check(t *testing.T, buffer *Buffer, stream []byte, n int) {
	t.Helper()
	wantHead := stream[:min(len(stream), buffer.headSize)]
	wantTail := stream[max(len(wantHead), len(stream)-buffer.tailSize):]
	wantDropped := int64(len(stream) - len(wantHead) - len(wantTail))
	head, tail, dropped := buffer.Kept()
	if !bytes.Equal(head, wantHead) || !bytes.Equal(tail, wantTail) || dropped != wantDropped {
		t.Fatalf("of %v it kept %v and %v, and dropped %d", stream, head, tail, dropped)
	}
	if buffer.String() != string(wantHead)+string(wantTail) || buffer.Written() != int64(len(stream)) {
		t.Fatalf("of %v it has %q, and counts %d", stream, buffer.String(), buffer.Written())
	}

	unbroken := stream
	if dropped > 0 {
		unbroken = wantTail
	}
	if got := buffer.Last(n); !bytes.Equal(got, unbroken[max(len(unbroken)-n, 0):]) {
		t.Fatalf("the last %d of %v are not %v", n, stream, got)
	}
	if len(buffer.tail) > 2*buffer.tailSize {
		t.Fatalf("it holds %d bytes for a tail of %d", len(buffer.tail), buffer.tailSize)
	}
}
