package box

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
)

// The E2B SDK works out a port's host by itself, as <port>-<its id of the box>.
// So that id holds a key, and the same key is in the host of every port.

const (
	// E2BSeparator stands between the box's id and the key.
	E2BSeparator = "-e2b-"
	// E2BHome is the directory that the SDK's users work in. It leads to [WorkDir].
	E2BHome = "/home/user"
	// E2BPortsLabel is the entry of a new sandbox's metadata that lists its web ports.
	E2BPortsLabel = "boxgate.ports"
)

func (r *Record) e2bID() string {
	if r.E2BKey == "" {
		return ""
	}
	return r.ID + E2BSeparator + r.E2BKey
}

// e2bLabel returns the label of a web service's E2B host, if it has one.
func (r *Record) e2bLabel(s Service) (label string, ok bool) {
	return strconv.Itoa(s.Port) + "-" + r.e2bID(), r.E2BKey != "" && !slices.Contains(r.E2BEnded, s.Port)
}

// endE2BHosts ends the host of each of the earlier services whose URL has ended.
// That is for good, since the host cannot be given a new key.
func (r *Record) endE2BHosts(earlier []Service) {
	for _, old := range earlier {
		kept := slices.ContainsFunc(r.Services, func(s Service) bool { return s.Key == old.Key })
		if _, had := r.e2bLabel(old); had && old.Web() && !kept {
			r.E2BEnded = append(slices.Clip(r.E2BEnded), old.Port)
		}
	}
}

// NoRoute returns the error for a label that has no route. Only one with a box's key is told why.
func (f *Fleet) NoRoute(label string) error {
	number, e2bID, _ := strings.Cut(label, "-")
	id, _, _ := strings.Cut(e2bID, E2BSeparator)
	port, err := strconv.ParseUint(number, 10, 16)
	found, ok := f.boxes.Load(id)
	if !ok || err != nil {
		return problem.UnknownLink()
	}
	b := found.(*Box)
	switch record := b.record.Load(); {
	case !ident.SameKey(e2bID, record.e2bID()):
		return problem.UnknownLink()
	case record.Stop != nil:
		return b.CheckNotStopped()
	case slices.Contains(record.E2BEnded, int(port)):
		return problem.Forbidden.New("Ask for the service's own URL, which the box's status has.",
			"this host of port %d has ended, since its service was removed or given a new URL", port)
	}
	return problem.Forbidden.New(fmt.Sprintf(
		`Create the sandbox with the metadata {"%s": "%d"}, or send {"port": %[2]d} to POST /v1/boxes/%s/services. The operator can open it in every new sandbox with e2b_ports.`,
		E2BPortsLabel, port, id), "port %d of this sandbox is not open to the web", port)
}
