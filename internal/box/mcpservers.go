package box

import (
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"strings"

	"github.com/boxgate/boxgate/internal/problem"
)

const (
	maxMCPServers = 32
	maxMCPBytes   = 256 << 10
)

// MCPExecPrefix and a server's name are the id of its command.
const MCPExecPrefix = "mcp-"

var mcpName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)

// An MCPServer is one that runs in the box, or that the box can reach. It has a command or a URL.
type MCPServer struct {
	Type    string            `json:"type,omitempty" enum:"stdio,http" doc:"Need not be given"`
	Command string            `json:"command,omitempty" doc:"A program in the box that speaks MCP on its standard input and output"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Cwd     string            `json:"cwd,omitempty"`
	URL     string            `json:"url,omitempty" doc:"A Streamable HTTP endpoint as the box sees it: localhost is the box"`
	Headers map[string]string `json:"headers,omitempty" doc:"${NAME} in a value stands for one of secrets"`
	Secrets []string          `json:"secrets,omitempty" doc:"Names of the team's secrets that it gets"`
}

func (s MCPServer) check(name string) error {
	u, err := url.Parse(s.URL)
	switch {
	case len(name) > 40 || !mcpName.MatchString(name):
		return problem.Invalid.New("Use up to 40 letters, digits, _ and -.", "mcpServers: %.50q cannot be a server's name", name)
	case (s.Command == "") == (s.URL == ""):
		return problem.Invalid.New("Give one of them.", "mcpServers: %s needs either a command or a url", name)
	case s.URL != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == ""):
		return problem.Invalid.New("Write it as http://localhost:3000/mcp.", "mcpServers: the url of %s is not an http or https address", name)
	}
	return errors.Join(checkCommand(s.Command+" "+strings.Join(s.Args, " "), s.Cwd), checkEnv(s.Env))
}

// MCPServers returns the box's servers by name. The map must not be changed.
func (b *Box) MCPServers() map[string]MCPServer { return b.record.Load().MCPServers }

// AddMCPServers adds or replaces all of the servers, or none.
func (b *Box) AddMCPServers(servers map[string]MCPServer) error {
	return b.rewire(func(r *Record) error {
		all := map[string]MCPServer{}
		maps.Copy(all, r.MCPServers)
		for name, server := range servers {
			_, err := b.fleet.Vault.Values(r.Team, server.Secrets)
			if err := errors.Join(server.check(name), err); err != nil {
				return err
			}
			all[name] = server
		}
		if stored, _ := json.Marshal(all); len(all) > maxMCPServers || len(stored) > maxMCPBytes {
			return problem.Invalid.New("Remove some.", "mcpServers: a box may have %d, of %d bytes together", maxMCPServers, maxMCPBytes)
		}
		r.MCPServers = all
		return nil
	})
}

// RemoveMCPServers removes all of the servers, or none.
func (b *Box) RemoveMCPServers(names []string) error {
	return b.rewire(func(r *Record) error {
		r.MCPServers = maps.Clone(r.MCPServers)
		for _, name := range names {
			if _, err := b.MCPServer(name); err != nil {
				return err
			}
			delete(r.MCPServers, name)
		}
		return nil
	})
}

// MCPServer returns the server with a name.
func (b *Box) MCPServer(name string) (MCPServer, error) {
	server, ok := b.MCPServers()[name]
	if !ok {
		return server, problem.NotFound.New("List the box's servers.", "box %s has no MCP server %.50q", b.ID(), name)
	}
	return server, nil
}
