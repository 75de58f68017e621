package client

import (
	"bufio"
	"bytes"
	"encoding/json"
	"iter"

	"github.com/boxgate/boxgate/internal/problem"
)

// Feed yields the lines of a stream of JSON. Its last is an error, since the
// caller knows by an item when it has had all that it wants.
func Feed[T any](reply Reply) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		defer reply.Close()
		for lines := bufio.NewReader(reply); ; {
			item, err := nextItem[T](lines)
			if !yield(item, err) || err != nil {
				return
			}
		}
	}
}

func nextItem[T any](lines *bufio.Reader) (item T, _ error) {
	line, err := lines.ReadBytes('\n')
	if err != nil {
		return item, ErrBrokenOff(err)
	}
	var refusal problem.Error
	if bytes.HasPrefix(line, []byte(`{"error":`)) && json.Unmarshal(line, &refusal) == nil {
		return item, &refusal
	}
	return item, json.Unmarshal(line, &item)
}
