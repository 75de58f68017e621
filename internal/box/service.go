package box

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	maxServices = 32
	// maxServiceScripts keeps them in one message to boxd, even with every byte escaped.
	maxServiceScripts = 512 << 10
	// maxServiceName fills the 63 characters of the DNS label <service>-<box>-<key>.
	maxServiceName = 63 - ident.Length - ident.KeyLength - 2
)

// Expose says which ports of a box can get URLs.
type Expose string

// The values of Expose.
const (
	ExposeAny      Expose = "any"
	ExposeDeclared Expose = "declared"
)

// Access says who may use a service's URL.
type Access string

// The values of Access.
const (
	Public  Access = "public"  // anyone who has the URL
	Private Access = "private" // and is of the box's team
)

// HostMode says what an app is told of the address that it was reached by.
type HostMode string

// The values of HostMode.
const (
	HostLocal    HostMode = "local"
	HostPreserve HostMode = "preserve"
)

// A Service is a named port of a box.
type Service struct {
	Name   string   `json:"name"`
	Port   int      `json:"port"`
	Key    string   `json:"key,omitempty"` // the secret in its URL
	Cmd    string   `json:"cmd,omitempty"`
	Cwd    string   `json:"cwd,omitempty"`
	Access Access   `json:"access"`
	Host   HostMode `json:"host"`

	Clearance string `json:"clearance,omitempty"` // as of a [Command]
}

// Web reports whether the service has a URL.
func (s Service) Web() bool { return s.Key != "" }

// ExposesMoreThan reports whether the service gives visitors something that it did not before.
func (s Service) ExposesMoreThan(before Service) bool {
	return s.Web() && (!before.Web() || s.Port != before.Port || s.Access == Public && before.Access != Public)
}

func (s Service) execID() string { return "service-" + s.Name }

// A Declaration makes a service, or changes the fields that it gives of an existing one.
type Declaration struct {
	Port   int      `json:"port" minimum:"1" maximum:"65535"`
	Name   string   `json:"name,omitempty" doc:"Default: the service on that port, or a new one named web-<port>"`
	Web    *bool    `json:"web,omitempty" doc:"Whether it has a URL. Default: true without a name, false for a new service with one"`
	Cmd    *string  `json:"cmd,omitempty" doc:"A command that is started, and started again whenever it ends"`
	Cwd    *string  `json:"cwd,omitempty"`
	Access Access   `json:"access,omitempty" enum:"public,private" doc:"With private, the URL also needs a token or sign-in of the box's team"`
	Host   HostMode `json:"host,omitempty" enum:"local,preserve" doc:"With preserve, the app sees its public host and origin instead of localhost"`

	Clearance string `json:"-"`
}

// Declaration returns what makes any service of that name into this one.
func (s Service) Declaration() Declaration {
	return Declaration{Port: s.Port, Name: s.Name, Web: new(s.Web()), Cmd: &s.Cmd, Cwd: &s.Cwd, Access: s.Access, Host: s.Host}
}

var (
	serviceName  = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)
	onDemandName = regexp.MustCompile(`^web-[0-9]+$`)
)

// declare applies d to the record, and returns the service as it now is.
func (r *Record) declare(d Declaration) (Service, error) {
	if d.Web == nil && d.Name == "" {
		d.Web = new(true)
	}
	if d.Port == wire.ProxyPort {
		return Service{}, problem.Invalid.New("Choose another port.", "port: %d is the box's proxy, its way out to the network", d.Port)
	}
	if d.Port == r.Device.port() {
		return Service{}, problem.CannotExposePort.New(`Hand its screen over with a review that has "open": "box".`, "port %d is the VNC server of device %s, which never gets a URL", d.Port, r.Device.Name)
	}
	onDemand := "web-" + strconv.Itoa(d.Port)
	if existing, ok := r.serviceOn(d.Port); ok {
		d.Name = cmp.Or(d.Name, existing.Name)
	}
	switch d.Name = cmp.Or(d.Name, onDemand); {
	case len(d.Name) > maxServiceName || !serviceName.MatchString(d.Name):
		return Service{}, problem.Invalid.New("Use lower-case letters, digits and inner hyphens.",
			"name: %.40q cannot be part of a host name, or is longer than %d characters", d.Name, maxServiceName)
	case onDemandName.MatchString(d.Name) && d.Name != onDemand:
		return Service{}, problem.Invalid.New("Choose another name.", "name: %s is kept for the port that it names", d.Name)
	}
	i := r.indexOfService(d.Name)
	if i < 0 {
		if i = len(r.Services); i == maxServices {
			return Service{}, problem.Invalid.New("Reuse one of them.", "services: a box can have %d", maxServices)
		}
		r.Services = append(r.Services, Service{Name: d.Name, Access: Public, Host: HostLocal})
	}
	s := &r.Services[i]
	s.Port, s.Access, s.Host = d.Port, cmp.Or(d.Access, s.Access), cmp.Or(d.Host, s.Host)
	s.Cmd, s.Cwd = *cmp.Or(d.Cmd, &s.Cmd), *cmp.Or(d.Cwd, &s.Cwd)
	s.Clearance = cmp.Or(d.Clearance, s.Clearance)
	if d.Web != nil && !*d.Web {
		s.Key = ""
	} else if d.Web != nil && !s.Web() {
		s.Key = ident.Key()
	}
	size := 0
	for _, other := range r.Services {
		size += len(other.Cmd) + len(other.Clearance)
	}
	if size > maxServiceScripts {
		return Service{}, problem.Invalid.New("Put long text in a file, and upload that.", "cmd: a box's services may have %d bytes of it together", maxServiceScripts)
	}
	return *s, checkCommand(s.Cmd, s.Cwd)
}

// CheckPorts returns the error for ports that cannot all be web services of one box.
func CheckPorts(ports []int) error {
	var scratch Record
	for _, port := range ports {
		if port < 1 || port > math.MaxUint16 {
			return problem.Invalid.New("Use a number from 1 to 65535.", "%d is not a port", port)
		}
		if _, err := scratch.declare(Declaration{Port: port}); err != nil {
			return err
		}
	}
	return nil
}

func (r *Record) indexOfService(name string) int {
	return slices.IndexFunc(r.Services, func(s Service) bool { return s.Name == name })
}

// serviceOn returns the first service on a port, a web service if there is one.
func (r *Record) serviceOn(port int) (found Service, ok bool) {
	for _, s := range r.Services {
		if s.Port == port && (!ok || s.Web() && !found.Web()) {
			found, ok = s, true
		}
	}
	return found, ok
}
