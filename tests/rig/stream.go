package rig

import (
	"encoding/json"
	"errors"
	"io"
	"iter"
)

// Lines opens a stream under a box's path, and returns its items as they come.
func Lines[T any](b Box, path string) iter.Seq[T] {
	c := b.Client
	c.T.Helper()
	resp, err := c.HTTP.Do(c.Request("GET", c.URL+"/v1/boxes/"+b.ID+path, nil, "Authorization", "Bearer "+c.Token))
	Check(c.T, err)
	c.T.Cleanup(func() { resp.Body.Close() })
	Equal(c.T, "type of "+path, resp.Header.Get("Content-Type"), "application/x-ndjson")
	decoder := json.NewDecoder(resp.Body)
	return func(yield func(T) bool) {
		for {
			var item T
			if err := decoder.Decode(&item); errors.Is(err, io.EOF) {
				return
			} else if Check(c.T, err); !yield(item) {
				return
			}
		}
	}
}
