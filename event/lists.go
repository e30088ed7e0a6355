package event

// WithLists returns the verification with its documented lists made empty where they are nil, so that JSON has them.
func (v Verification) WithLists() Verification {
	for _, list := range []*[]string{
		&v.Commands, &v.Fixed, &v.NewFailures, &v.AlreadyFailing, &v.Flaky, &v.TestsChanged,
	} {
		*list = append([]string{}, *list...)
	}
	v.NewTests = append([]NewTest{}, v.NewTests...)
	return v
}
