package wasm

import (
	"context"
	"errors"
	"runtime"
)

var errClosed = errors.New("is closed")

// poolSize has some instances to spare, so that decisions that loop on every CPU
// do not hold up the others.
func poolSize() int { return runtime.GOMAXPROCS(0) + 4 }

// A pool lends out instances, and starts one only when all the others are busy.
type pool struct {
	start  func() (*instance, error)
	idle   chan *instance
	living chan struct{} // holds a token for each instance, idle or lent
	closed chan struct{}
}

func newPool(size int, start func() (*instance, error)) *pool {
	return &pool{
		start:  start,
		idle:   make(chan *instance, size),
		living: make(chan struct{}, size),
		closed: make(chan struct{}),
	}
}

// get lends an instance, which the caller must put back or discard.
func (p *pool) get(ctx context.Context) (*instance, error) {
	select {
	case in := <-p.idle:
		return in, nil
	default:
	}
	select {
	case in := <-p.idle:
		return in, nil
	case p.living <- struct{}{}:
		in, err := p.start()
		if err != nil {
			<-p.living
		}
		return in, err
	case <-p.closed:
		return nil, errClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (p *pool) put(in *instance) { p.idle <- in }

func (p *pool) discard(in *instance) {
	in.close()
	<-p.living
}

// close waits for the lent instances, and keeps every token so that no more start.
func (p *pool) close() {
	close(p.closed)
	for range cap(p.living) {
		select {
		case in := <-p.idle:
			in.close()
		case p.living <- struct{}{}:
		}
	}
}
