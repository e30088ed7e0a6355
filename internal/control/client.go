package control

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
)

// Call calls a method with one result at the socket at path. A handler's failure is an *Error.
func Call[Out any](ctx context.Context, path, method string, in any) (out Out, err error) {
	err = Stream(ctx, path, method, in, func(item Out) { out = item })
	return out, err
}

// Stream calls a method, and passes each of its results to take until it has ended.
func Stream[Item any](ctx context.Context, path, method string, in any, take func(Item)) error {
	return call(ctx, path, method, in, func(encoded json.RawMessage) error {
		var item Item
		if err := json.Unmarshal(encoded, &item); err != nil {
			return err
		}
		take(item)
		return nil
	})
}

func call(ctx context.Context, path, method string, in any, take func(json.RawMessage) error) error {
	params, err := json.Marshal(in)
	if err != nil {
		return err
	}
	var conn net.Conn
	err = withAddress(path, func(address string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", address)
		return err
	})
	if err != nil {
		return gone(ctx, ErrNotTaken, err)
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer stop()

	if err := json.NewEncoder(conn).Encode(request{Method: method, Params: params}); err != nil {
		return gone(ctx, ErrGone, err)
	}
	responses := json.NewDecoder(conn)
	for {
		var next response
		if err := responses.Decode(&next); err != nil {
			return gone(ctx, ErrGone, err)
		}
		if next.Error != nil {
			return next.Error
		}
		if next.Item == nil {
			return nil
		}
		if err := take(next.Item); err != nil {
			return err
		}
	}
}

func gone(ctx context.Context, kind, cause error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%w (%v)", kind, cause)
}
