package edge

import (
	"errors"
	"slices"
	"sync"

	"github.com/boxgate/boxgate/internal/guard"
	"github.com/boxgate/boxgate/policies/abi"
)

var spareRequests = sync.Pool{New: func() any { return new(abi.Request) }}

// judge has the policies rule on the visit, and keeps the headers that they set.
func (e *Edge) judge(v *visit) (err error) {
	if !e.guard.Watches(abi.HTTPRequest) {
		return nil
	}
	b, req := v.route.Box, spareRequests.Get().(*abi.Request)
	defer spareRequests.Put(req)
	*req = abi.Request{
		Action: abi.HTTPRequest, Service: v.route.Service, Port: v.route.Port, Client: v.IP,
		Method: v.r.Method, Path: v.r.URL.Path, Query: v.r.URL.RawQuery, Headers: v.headerLines(),
	}
	who := guard.Subject{Actor: v.who.Name, Role: string(v.who.Role), Team: b.Team(), Box: b.ID(), Unattended: true}
	v.set, err = e.guard.Check(v.r.Context(), who, req)
	// Some apps read /admin/../x as it is spelled, and others as /x, so both must pass.
	if clean := abi.CleanPath(req.Path); err == nil && clean != req.Path {
		req.Path = clean
		v.set, err = e.guard.Check(v.r.Context(), who, req)
	}
	if refusal, ok := errors.AsType[*guard.Refusal](err); ok {
		v.set = refusal.Headers
		v.setResponseHeaders()
	}
	return err
}

func (v *visit) headerLines() string {
	buffers := spareBuffers.Get().(*buffers)
	defer spareBuffers.Put(buffers)
	lines := buffers.scratch[:0]
	for name, values := range v.r.Header {
		for _, value := range values {
			if value, keep := v.withoutCredentials(name, value); keep && !forwarding(name) {
				lines = append(append(append(append(lines, name...), ": "...), value...), '\n')
			}
		}
	}
	buffers.scratch = lines
	return string(lines)
}

// overridden reports whether a policy has set a request's field, which the client then cannot.
func (v *visit) overridden(name string) bool {
	return len(v.set) > 0 && slices.ContainsFunc(v.set, func(h abi.Header) bool { return !h.Response && h.Name == name })
}

func (v *visit) appendSetFields(head []byte) []byte {
	for _, h := range v.set {
		if !h.Response && h.Value != "" {
			head = appendField(head, h.Name, h.Value)
		}
	}
	return head
}

// setResponseHeaders replaces the app's own, except that a cookie is added to its cookies.
func (v *visit) setResponseHeaders() {
	for _, h := range v.set {
		switch to := v.w.Header(); {
		case !h.Response:
		case h.Value == "":
			to[h.Name] = nil
		case h.Name == "Set-Cookie":
			to.Add(h.Name, h.Value)
		default:
			to.Set(h.Name, h.Value)
		}
	}
}
