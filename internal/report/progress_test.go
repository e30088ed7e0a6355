package report

import (
	"strings"
	"testing"
	"time"

	"github.com/exarch-go/exarch/event"
)

func TestACallFromAnEarlierRunHasNoDuration(t *testing.T) {
	var out strings.Builder
	p := Progress{Out: &out, Detail: Steps}
	p.Apply(event.Event{Time: time.Now(), Data: &event.Result{Status: 130}})
	if got := out.String(); got != "· the last call was cut short\n" {
		t.Errorf("%q", got)
	}
}
