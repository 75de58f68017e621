package box

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
)

// Preview returns the service as it is and as d would leave it, and changes nothing.
func (b *Box) Preview(d Declaration) (before, after Service, err error) {
	record := b.record.Load()
	scratch := Record{Services: slices.Clone(record.Services), Device: record.Device}
	after, err = scratch.declare(d)
	if i := record.indexOfService(after.Name); i >= 0 {
		before = record.Services[i]
	}
	return before, after, err
}

// Declare makes or changes a service, and starts its command.
func (b *Box) Declare(ctx context.Context, d Declaration) (ServiceStatus, error) {
	lease, err := b.Use(ForOperation)
	if err != nil {
		return ServiceStatus{}, err
	}
	defer lease.End()
	var service Service
	err = b.rewire(func(r *Record) (err error) {
		if service, err = r.declare(d); err != nil {
			return err
		}
		return r.checkExposable(service, lease.link)
	})
	if err != nil {
		return ServiceStatus{}, err
	}
	// What is stored must reach the box, whether or not the caller stays.
	return b.serviceStatus(service), b.Explain(b.supervise(context.WithoutCancel(ctx), lease.link))
}

// RotateKey gives a web service a new URL, and ends the connections of the old
// one. If the scene opens that service, the scene gets a new URL too.
func (b *Box) RotateKey(name string) (status ServiceStatus, err error) {
	err = b.editService(name, func(r *Record, i int) error {
		if !r.Services[i].Web() {
			return problem.Conflict.New(`Declare it with "web": true.`, "service %s has no URL", name)
		}
		if slices.IndexFunc(r.Services, Service.Web) == i {
			r.SceneKey = ident.Key()
		}
		r.Services[i].Key = ident.Key()
		status = b.serviceStatus(r.Services[i])
		return nil
	})
	return status, err
}

// RemoveService ends a service's URL, its connections and its command.
func (b *Box) RemoveService(ctx context.Context, name string) error {
	// The URL ends first, and so even if the box cannot be woken.
	err := b.editService(name, func(r *Record, i int) error {
		r.Services = slices.Delete(r.Services, i, i+1)
		return nil
	})
	if err != nil {
		return err
	}
	lease, err := b.Use(ForOperation)
	if err != nil {
		return err
	}
	defer lease.End()
	return b.Explain(b.supervise(context.WithoutCancel(ctx), lease.link))
}

func (b *Box) editService(name string, change func(r *Record, i int) error) error {
	return b.rewire(func(r *Record) error {
		i := r.indexOfService(name)
		if i < 0 {
			return problem.NotFound.New("The box's status lists its services.", "box %s has no service %.40q", r.ID, name)
		}
		return change(r, i)
	})
}

// rewire is edit for a change of services, which no takeover may overtake.
func (b *Box) rewire(change func(*Record) error) error {
	return b.edit(func(r *Record) error {
		err := cmp.Or(b.CheckNotTakenOver(), change(r))
		r.endE2BHosts(b.record.Load().Services)
		return err
	})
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

// supervise tells the daemon the box's services, unless it has them as they are.
func (b *Box) supervise(ctx context.Context, l *link) error {
	b.supervising.Lock()
	defer b.supervising.Unlock()
	record := b.record.Load()
	secrets, _ := b.fleet.Vault.Values(record.Team, record.Secrets) // a deleted one is simply gone
	if l.told != nil && slices.Equal(l.told.Services, record.Services) && l.told.Device == record.Device && maps.Equal(l.toldSecrets, secrets) {
		return nil
	}
	want := wire.Supervised{Env: b.environment(nil), Secrets: secrets, Services: record.commands(), Clearances: map[string]string{deviceExecID: record.Device.Clearance}}
	for _, s := range record.Services {
		want.Clearances[s.execID()] = s.Clearance
	}
	if _, err := call(ctx, l, wire.Supervise, want); err != nil {
		return err
	}
	if l.told == nil || !maps.Equal(l.told.commands(), want.Services) {
		b.servicesAt.Store(int64(b.fleet.clock.now()))
	}
	l.told, l.toldSecrets = record, secrets
	return nil
}

func (r *Record) commands() map[string]wire.Service {
	commands := map[string]wire.Service{}
	if r.Device.Start != "" {
		commands[deviceExecID] = wire.Service{Script: r.Device.Start, Port: r.Device.port()}
	}
	for _, s := range r.Services {
		if s.Cmd != "" {
			commands[s.execID()] = wire.Service{Script: s.Cmd, Dir: r.root().Real(s.Cwd), Port: s.Port}
		}
	}
	return commands
}
