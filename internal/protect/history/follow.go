package history

import (
	"time"

	"github.com/exarch-go/exarch/internal/state"
)

// Follow copies what is known of agents' commits to the new place of a repository. dir is Options.Dir.
func Follow(dir string, move state.Move) error {
	o := &Options{Dir: dir}
	known, err := readLedger(o.ledgerOf(move.From))
	if err != nil {
		return err
	}
	return known.addTo(o.ledgerOf(move.To), time.Unix(known.Began, 0))
}
