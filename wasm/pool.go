package wasm

import (
	"context"
	"errors"
	"runtime"
	"sync"
)

var errClosed = errors.New("is closed")

// poolSize has some instances to spare, so that decisions that loop on every CPU
// do not hold up the others.
func poolSize() int { return runtime.GOMAXPROCS(0) + 4 }

// A pool lends out instances, and starts one only when all the others are busy.
type pool struct {
	start  func() (*instance, error)
	lent   chan struct{} // holds a token for each
	closed chan struct{}

	mu   sync.Mutex  // guards idle
	idle []*instance // the last was used last, so the processor's caches still have it
}

func newPool(size int, start func() (*instance, error)) *pool {
	return &pool{start: start, lent: make(chan struct{}, size), closed: make(chan struct{})}
}

// get lends an instance, which the caller must put back or discard.
func (p *pool) get(ctx context.Context) (in *instance, err error) {
	select {
	case p.lent <- struct{}{}:
	default:
		select {
		case p.lent <- struct{}{}:
		case <-p.closed:
			return nil, errClosed
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if in = p.pop(); in == nil {
		if in, err = p.start(); err != nil {
			<-p.lent
		}
	}
	return in, err
}

func (p *pool) pop() (in *instance) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		in, p.idle[last], p.idle = p.idle[last], nil, p.idle[:last]
	}
	return in
}

func (p *pool) put(in *instance) {
	p.mu.Lock()
	p.idle = append(p.idle, in)
	p.mu.Unlock()
	<-p.lent
}

func (p *pool) discard(in *instance) {
	in.close()
	<-p.lent
}

// close waits for the lent instances, and keeps every token so that no more are lent.
func (p *pool) close() {
	close(p.closed)
	for range cap(p.lent) {
		p.lent <- struct{}{}
	}
	for in := p.pop(); in != nil; in = p.pop() {
		in.close()
	}
}
