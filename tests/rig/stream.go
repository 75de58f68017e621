package rig

import (
	"encoding/json"
	"errors"
	"io"
	"iter"
)

// Lines opens a stream under a box's path, and returns its items as they come.
func Lines[T any](b Box, path string) iter.Seq[T] {
	b.Client.T.Helper()
	return Stream[T](b.Client, "/v1/boxes/"+b.ID+path)
}

// Stream is Lines for any path of the API.
func Stream[T any](c Client, path string) iter.Seq[T] {
	c.T.Helper()
	resp, err := c.HTTP.Do(c.Request("GET", c.URL+path, nil, "Authorization", "Bearer "+c.Token))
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
