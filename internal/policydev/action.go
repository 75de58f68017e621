package policydev

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/boxgate/boxgate/policies/abi"
)

// ActionForms is how the actions other than a command are written.
const ActionForms = `  @egress example.com:443
  @expose 3000 [public|private]
  @upload path
  @download path
  @http GET /admin?page=2 ["Name: value"...]`

// What a made-up request has where a real one would have its box's.
const (
	exampleService = "web"
	examplePort    = 3000
	exampleClient  = "192.0.2.1"
)

var errForm = errors.New("it is not a command, or one of\n" + ActionForms)

// parseRequest reads one of [ActionForms]. It returns nil for a command.
func parseRequest(action, cwd string) (*abi.Request, error) {
	if action = strings.TrimSpace(action); action == "" {
		return nil, errors.New("the command is missing")
	} else if action[0] != '@' {
		return nil, nil
	}
	words, err := splitWords(action)
	if err != nil {
		return nil, err
	}
	req, err := requestOf(words[0][1:], words[1:], cwd)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", action, err)
	}
	return req, nil
}

func requestOf(kind string, args []string, cwd string) (*abi.Request, error) {
	switch {
	case kind == "egress" && len(args) == 1:
		host, portText, err := net.SplitHostPort(args[0])
		if err != nil || host == "" {
			return nil, errForm
		}
		port, err := parsePort(portText)
		return &abi.Request{Action: abi.NetworkEgress, Host: strings.TrimSuffix(strings.ToLower(host), "."), Port: port}, err
	case kind == "expose" && len(args) == 1:
		return requestOf(kind, []string{args[0], "private"}, cwd)
	case kind == "expose" && len(args) == 2 && (args[1] == "public" || args[1] == "private"):
		port, err := parsePort(args[0])
		return &abi.Request{Action: abi.PortExpose, Port: port, Service: exampleService, Access: args[1]}, err
	case (kind == abi.Upload || kind == abi.Download) && len(args) == 1:
		if path.IsAbs(args[0]) {
			cwd = "/"
		}
		return &abi.Request{Action: abi.FileTransfer, Direction: kind, Path: path.Join(cwd, args[0])}, nil
	case kind == "http" && len(args) >= 2 && strings.HasPrefix(args[1], "/"):
		return httpRequest(args[0], args[1], args[2:])
	}
	return nil, errForm
}

func parsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port from 1 to 65535", text)
	}
	return int(port), nil
}

func httpRequest(method, target string, headers []string) (*abi.Request, error) {
	u, err := url.ParseRequestURI(target)
	if err != nil {
		return nil, err
	}
	var lines strings.Builder
	for _, header := range headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok || strings.TrimSpace(value) == "" {
			return nil, errors.New(`write each header in quotes, as in "Accept: text/html"`)
		}
		fmt.Fprintf(&lines, "%s: %s\n", http.CanonicalHeaderKey(name), strings.TrimSpace(value))
	}
	return &abi.Request{
		Action: abi.HTTPRequest, Method: strings.ToUpper(method), Path: abi.CleanPath(u.Path), Query: u.RawQuery, Headers: lines.String(),
		Port: examplePort, Service: exampleService, Client: exampleClient,
	}, nil
}
