package builtin

import (
	"fmt"

	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/internal/types"
	"github.com/exarch-go/exarch/ral/value"
)

func failure() []eval.Function {
	return []eval.Function{
		row("fail", "String -> a", "Fails with a message.",
			func(_ thread, args values) (value.Value, error) { return nil, eval.Errorf("%s", text(args[0])) }),
		row("raise", "Error -> a", "Fails again with an Error that try caught, changed or not.", raise),
		row("exit", "Int -> a", "Ends the program with a status from 0 to 255. try does not catch it.", exit),
		row("quit", "Int -> a", "The same as exit.", exit),
		row("succeeds", "{a} -> Bool", "Runs a block, and tells whether it ended without failing.",
			func(t thread, args values) (value.Value, error) {
				_, err := t.Apply(args[0])
				return value.Bool(err == nil), uncaught(err)
			}),
		row("attempt", "{a} -> ()", "Runs a block, and goes on even if it fails.",
			func(t thread, args values) (value.Value, error) {
				_, err := t.Apply(args[0])
				return nil, uncaught(err)
			}),
		row("retry", "Int -> {g a} -> g a", "Runs a block until it succeeds, at most N times.", retry),
		row("succeeded", "[outcome: `ok a | `err b, ...: Any] -> Bool", "Whether the block of an audit succeeded.",
			pure(func(args values) value.Value {
				return value.Bool(value.Field[*value.Variant](mapOf(args[0]), "outcome").Tag == "ok")
			})),
		row("commands", "[outcome: a, trail: ["+types.Observation+"]] -> ["+types.CommandObservation+"]",
			"The programs that the block of an audit ran.", pure(commands)),
	}
}

// maxStatus is the highest status that a program can exit with.
const maxStatus = 255

func retry(t thread, args values) (value.Value, error) {
	triesLeft := integer(args[0])
	for {
		v, err := t.Apply(args[1])
		if triesLeft <= 1 || eval.Catchable(err) == nil {
			return v, err
		}
		triesLeft--
	}
}

func commands(args values) value.Value {
	var ran values
	trail := value.Field[*value.List](mapOf(args[0]), "trail")
	for _, entry := range trail.Items() {
		if what := value.Field[*value.Variant](mapOf(entry), "what"); what.Tag == "command" {
			ran = append(ran, what.Payload)
		}
	}
	return value.NewList(ran)
}

// uncaught returns err unless try would catch it.
func uncaught(err error) error {
	if eval.Catchable(err) != nil {
		return nil
	}
	return err
}

func raise(_ thread, args values) (value.Value, error) {
	e := mapOf(args[0])
	field := func(name string) string { return string(value.Field[value.String](e, name)) }
	status := int(value.Field[value.Int](e, "status"))
	if status < 1 || status > maxStatus {
		return nil, eval.Errorf("an Error's status is from 1 to 255, not %d", status)
	}
	return nil, &eval.Failure{
		Status:  status,
		Message: field("message"),
		Frame:   field("frame"),
		Output:  field("output"),
		Site:    value.Field[*value.Map](e, "site"),
	}
}

func exit(_ thread, args values) (value.Value, error) {
	status := integer(args[0])
	if status < 0 || status > maxStatus {
		return nil, eval.Errorf("a status is from 0 to 255, not %d", status)
	}
	return nil, &eval.Failure{Kind: eval.Exited, Status: status, Message: fmt.Sprint("exit ", status), Explained: true}
}
