package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/boxgate/boxgate/internal/client"
	"github.com/boxgate/boxgate/internal/problem"
)

// The starts of the routes under a box.
const (
	getInBox    = "GET " + client.InBox
	postInBox   = "POST " + client.InBox
	putInBox    = "PUT " + client.InBox
	deleteInBox = "DELETE " + client.InBox
)

// request puts each field in the route's path if that names it, and otherwise in the query or the body.
func (c *call) request(route string) (client.Request, error) {
	method, path, _ := strings.Cut(route, " ")
	rest, query := maps.Clone(c.fields), url.Values{}
	for name, value := range c.fields {
		text, isText := value.(string)
		if list, isList := value.([]string); isList {
			text = strings.Join(list, ",")
		} else if !isText {
			text = fmt.Sprint(value)
		}
		switch place := "{" + name + "}"; {
		case !utf8.ValidString(text): // JSON would put U+FFFD in its place
			return client.Request{}, problem.Invalid.New(`Save it as UTF-8. "boxgate files upload" takes any bytes.`, "%s: it is not UTF-8", name)
		case strings.Contains(path, place):
			path = strings.Replace(path, place, url.PathEscape(text), 1)
			delete(rest, name)
		default:
			query.Set(name, text)
		}
	}
	if method == http.MethodGet || method == http.MethodDelete {
		return client.Request{Method: method, Path: path, Query: query}, nil
	}
	return client.Request{Method: method, Path: path, Body: rest}, nil
}

func ask[Out any](c *call, route string) (out Out, _ error) {
	req, err := c.request(route)
	if err != nil {
		return out, err
	}
	return client.Call[Out](c.ctx, c.gateway, req)
}

// send is all that a plain command does.
func (c command) send(in *call) error {
	raw, err := ask[json.RawMessage](in, c.route)
	if err != nil {
		return err
	}
	var r reply
	if err := json.Unmarshal(raw, &r); err != nil {
		return err
	}
	if in.json() {
		printJSON(raw)
	} else if c.show != nil {
		c.show(r)
		noteMore(r)
	}
	if c.verdict != nil {
		return c.verdict(r)
	}
	return nil
}

func noteMore(r reply) {
	if r["truncated"] == true {
		note("this is not all of it")
	}
	if next := r.text("next"); next != "" {
		note("there are more: add --after %s", next)
	}
}
