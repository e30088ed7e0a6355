package builtin

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/exarch-go/exarch/ral/internal/eval"
	"github.com/exarch-go/exarch/ral/value"
)

func numbers() []eval.Function {
	return []eval.Function{
		row("int", "a:numeric -> Int", "A whole number from text or a Float. Fails on 2.5: see floor.", toInt),
		row("float", "a:numeric -> Float", "A Float from text or an Int.", toFloat),
		row("sum", "[a:number] -> a", "Adds up a list.", sum),
		row("round", "Float -> Int -> Float",
			"Rounds to some decimal places, halves away from zero: round NUMBER PLACES.", round),
		row("floor", "Float -> Int", "Rounds down.", roundToInt(math.Floor)),
		row("ceil", "Float -> Int", "Rounds up.", roundToInt(math.Ceil)),
		row("trunc", "Float -> Int", "Rounds toward zero.", roundToInt(math.Trunc)),
	}
}

func sum(_ thread, args values) (total value.Value, err error) {
	total = value.Int(0)
	for _, item := range items(args[0]) {
		total, err = eval.Arithmetic('+', total, item)
		if err != nil {
			return nil, err
		}
	}
	return total, nil
}

func toInt(t thread, args values) (value.Value, error) {
	switch v := args[0].(type) {
	case value.Int:
		return v, nil
	case value.String:
		if n, err := strconv.ParseInt(strings.TrimSpace(string(v)), 10, 64); err == nil {
			return value.Int(n), nil
		}
	}
	f, err := toFloat(t, args)
	if err != nil {
		return nil, err
	}
	if x := float64(f.(value.Float)); x != math.Trunc(x) {
		return nil, eval.Errorf("%s is not a whole number", value.Source(args[0], 60)).
			WithHelp("`floor`, `ceil` and `trunc` round a Float")
	}
	return roundToInt(math.Trunc)(t, values{f})
}

func toFloat(_ thread, args values) (value.Value, error) {
	s, isText := args[0].(value.String)
	if !isText {
		return value.AsFloat(args[0]), nil
	}
	digits := strings.TrimSpace(string(s))
	f, err := strconv.ParseFloat(digits, 64)
	if err != nil || strings.Trim(digits, "0123456789.eE+-") != "" {
		return nil, eval.Errorf("%s is not a number", value.Source(s, 60))
	}
	return value.Float(f), nil
}

func roundToInt(round func(float64) float64) body {
	return func(_ thread, args values) (value.Value, error) {
		f := round(float64(value.AsFloat(args[0])))
		if f < math.MinInt64 || f >= math.MaxInt64 {
			return nil, eval.Errorf("%s is too large for an Integer", value.Text(args[0]))
		}
		return value.Int(f), nil
	}
}

// round works on the number as it prints, so that 2.675 gives 2.68.
func round(_ thread, args values) (value.Value, error) {
	places := integer(args[1])
	if places < 0 {
		return nil, eval.Errorf("the number of places cannot be negative")
	}
	exact, _ := new(big.Rat).SetString(value.Text(args[0]))
	const mostPlaces = 400 // more than any Float has
	rounded, err := strconv.ParseFloat(exact.FloatString(min(places, mostPlaces)), 64)
	return value.Float(rounded), err
}
