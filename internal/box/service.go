package box

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	maxServices = 32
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

// HostMode says what an app is told of the address that it was reached by.
type HostMode string

// The values of HostMode.
const (
	HostLocal    HostMode = "local"
	HostPreserve HostMode = "preserve"
)

// A Service is a named port of a box.
type Service struct {
	Name string   `json:"name"`
	Port int      `json:"port"`
	Key  string   `json:"key,omitempty"` // the secret in its URL
	Cmd  string   `json:"cmd,omitempty"`
	Cwd  string   `json:"cwd,omitempty"`
	Host HostMode `json:"host"`
}

// Web reports whether the service has a URL.
func (s Service) Web() bool { return s.Key != "" }

func (s Service) execID() string { return "service-" + s.Name }

// A Declaration makes a service, or changes the fields that it gives of an existing one.
type Declaration struct {
	Port int      `json:"port" minimum:"1" maximum:"65535"`
	Name string   `json:"name,omitempty" doc:"Default: the service on that port, or a new one named web-<port>"`
	Web  *bool    `json:"web,omitempty" doc:"Whether it has a URL. Default: true without a name, false for a new service with one"`
	Cmd  *string  `json:"cmd,omitempty" doc:"A command that is started, and started again whenever it ends"`
	Cwd  *string  `json:"cwd,omitempty"`
	Host HostMode `json:"host,omitempty" enum:"local,preserve" doc:"With preserve, the app sees its public host and origin instead of localhost"`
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
	i := slices.IndexFunc(r.Services, func(s Service) bool { return s.Name == d.Name })
	if i < 0 {
		if i = len(r.Services); i == maxServices {
			return Service{}, problem.Invalid.New("Reuse one of them.", "services: a box can have %d", maxServices)
		}
		r.Services = append(r.Services, Service{Name: d.Name, Host: HostLocal})
	}
	s := &r.Services[i]
	s.Port, s.Host = d.Port, cmp.Or(d.Host, s.Host)
	s.Cmd, s.Cwd = *cmp.Or(d.Cmd, &s.Cmd), *cmp.Or(d.Cwd, &s.Cwd)
	if d.Web != nil && !*d.Web {
		s.Key = ""
	} else if d.Web != nil && !s.Web() {
		s.Key = ident.Key()
	}
	return *s, checkCommand(s.Cmd, s.Cwd)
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

// Preview returns the service as d would leave it, and changes nothing.
func (b *Box) Preview(d Declaration) (Service, error) {
	scratch := Record{Services: slices.Clone(b.record.Load().Services)}
	return scratch.declare(d)
}

// Declare makes or changes a service, and starts its command.
func (b *Box) Declare(ctx context.Context, d Declaration) (ServiceStatus, error) {
	lease, err := b.Use(ForOperation)
	if err != nil {
		return ServiceStatus{}, err
	}
	defer lease.End()
	var service Service
	err = b.edit(func(r *Record) (err error) {
		if service, err = r.declare(d); err != nil {
			return err
		}
		return r.checkExposable(service, lease.link)
	})
	if err != nil {
		return ServiceStatus{}, err
	}
	// What is stored must reach the box, whether or not the caller stays.
	return b.serviceStatus(service), b.explain(b.supervise(context.WithoutCancel(ctx), lease.link))
}

func (r *Record) checkExposable(s Service, l *link) error {
	const hint = `Start a new box that declares the service with "web": true.`
	switch {
	case !s.Web() || r.Declared[s.Name] == s.Port:
		return nil
	case r.Expose == ExposeDeclared:
		return problem.CannotExposePort.New(hint, `box %s cannot give port %d a URL: it was started with "expose": "declared"`, r.ID, s.Port)
	case !l.can(wire.CanExposePorts):
		return problem.CannotExposePort.New(hint, "box %s cannot give port %d a URL: its boxd serves only the ports declared at its start", r.ID, s.Port)
	}
	return nil
}

// superviseOnce tells a new link's daemon its services. The caller holds b.power.
func (b *Box) superviseOnce() error {
	if b.link.supervising.Load() {
		return nil
	}
	return b.supervise(b.fleet.life, b.link)
}

func (b *Box) supervise(ctx context.Context, l *link) error {
	b.supervising.Lock()
	defer b.supervising.Unlock()
	want := wire.Supervised{Services: map[string]wire.Service{}}
	for _, s := range b.record.Load().Services {
		if s.Cmd != "" {
			env := b.environment(map[string]string{"PORT": strconv.Itoa(s.Port)})
			want.Services[s.execID()] = wire.Service{Command: wire.Command{Script: s.Cmd, Dir: s.Cwd, Env: env}, Port: s.Port}
		}
	}
	_, err := call(ctx, l, wire.Supervise, want)
	l.supervising.Store(err == nil)
	b.servicesAt.Store(int64(b.fleet.clock.now()))
	return err
}
