package gitundo

import (
	"context"
	"errors"
)

// Plan returns the steps that take back changes, which are given oldest first.
func (g Git) Plan(ctx context.Context, changes []Change) ([]Step, error) {
	return nil, errors.ErrUnsupported
}

// Apply carries out steps.
func (g Git) Apply(ctx context.Context, steps []Step, keep string) ([]Step, error) {
	return nil, errors.ErrUnsupported
}

// Forget lets git collect the objects that Apply kept under a name.
func (g Git) Forget(ctx context.Context, gitDir, keep string) error { return errors.ErrUnsupported }
