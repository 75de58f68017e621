package e2b

import (
	"slices"
	"strconv"
	"strings"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	labelPrefix = "boxgate."
	exposeLabel = labelPrefix + "expose"
)

// exposure returns the arguments of createBox that open the ports in a sandbox's metadata, and the operator's.
func exposure(metadata map[string]string, operators []int) (api.Args, error) {
	for name := range metadata {
		if strings.HasPrefix(name, labelPrefix) && name != box.E2BPortsLabel && name != exposeLabel {
			return nil, problem.Invalid.New("Those that boxgate reads are "+box.E2BPortsLabel+" and "+exposeLabel+".", "metadata: %.100q is not supported", name)
		}
	}
	var ports []int
	for word := range strings.FieldsFuncSeq(metadata[box.E2BPortsLabel], func(r rune) bool { return r == ',' || r == ' ' }) {
		port, err := strconv.Atoi(word)
		if err != nil {
			return nil, problem.Invalid.New(`List the ports, as in "3000,5173".`, "metadata: %s: %.40q is not a port", box.E2BPortsLabel, word)
		}
		ports = append(ports, port)
	}
	args := api.Args{}
	if expose, given := metadata[exposeLabel]; given {
		args["expose"] = expose
	}
	if metadata[exposeLabel] != string(box.ExposeDeclared) {
		ports = append(ports, operators...)
	}
	if err := box.CheckPorts(ports); err != nil {
		return nil, err
	}
	services := []box.Declaration{}
	for _, port := range ports {
		if service := (box.Declaration{Port: port}); !slices.Contains(services, service) {
			services = append(services, service)
		}
	}
	args["services"] = services
	return args, nil
}
