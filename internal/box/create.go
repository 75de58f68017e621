package box

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
)

// A Request describes a new box.
type Request struct {
	Name          string            `json:"name,omitempty" maxLength:"200"`
	Labels        map[string]string `json:"labels,omitempty" maxProperties:"64"`
	Env           map[string]string `json:"env,omitempty" doc:"Added to the environment of every command and service"`
	Secrets       []string          `json:"secrets,omitempty" maxItems:"256" doc:"Names of the team's secrets that every command and service gets as variables"`
	Services      []Declaration     `json:"services,omitempty"`
	Expose        Expose            `json:"expose,omitempty" enum:"any,declared" doc:"With declared, only the web services given here ever get URLs"`
	IdleFreezeSec int               `json:"idleFreezeSec,omitempty" minimum:"0" maximum:"31536000" doc:"Default: the gateway's idle_freeze"`
	DeadlineSec   *int              `json:"deadlineSec,omitempty" minimum:"0" maximum:"31536000" doc:"Stop it after this long, even if it is in use. Default: no deadline"`
	E2B           bool              `json:"e2b,omitempty" doc:"Make it a sandbox of the E2B SDK too"`
	Restore       string            `json:"restore,omitempty" maxLength:"64" doc:"A stopped box whose /work, env and services this one starts with"`
}

const maxLabelBytes = 1024

// A Draft is a box that has been checked and not yet made.
type Draft struct {
	record      Record
	deadlineSec *int
	source      *Box
}

// Draft works out the box that req describes.
func (f *Fleet) Draft(team string, req Request) (*Draft, error) {
	d := &Draft{record: Record{Expose: ExposeAny}, deadlineSec: req.DeadlineSec}
	if req.Restore != "" {
		if err := d.inherit(f, team, req.Restore); err != nil {
			return nil, err
		}
	}
	r := &d.record
	r.ID, r.Team, r.Secret, r.SceneKey = ident.New(), team, ident.Key(), ident.Key()
	r.Name, r.Expose = cmp.Or(req.Name, r.Name), cmp.Or(req.Expose, r.Expose)
	r.IdleFreeze = cmp.Or(time.Duration(req.IdleFreezeSec)*time.Second, r.IdleFreeze)
	r.Labels, r.Env = merged(r.Labels, req.Labels), merged(r.Env, req.Env)
	if req.E2B {
		r.E2BKey = ident.Key()
	}

	for name, value := range r.Labels {
		if len(name)+len(value) > maxLabelBytes {
			return nil, problem.Invalid.New("Shorten it.", "labels: %.40q has more than %d bytes", name, maxLabelBytes)
		}
	}
	if err := checkEnv(r.Env); err != nil {
		return nil, err
	}
	if _, err := f.Vault.Values(team, req.Secrets); err != nil {
		return nil, err
	}
	r.Secrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Secrets, req.Secrets))))
	seen := map[string]bool{}
	for _, declaration := range req.Services {
		service, err := r.declare(declaration)
		if err != nil {
			return nil, err
		}
		if seen[service.Name] {
			return nil, problem.Invalid.New("Give each service its own name.", "services: %q is declared twice", service.Name)
		}
		seen[service.Name] = true
	}
	r.Declared = map[string]int{}
	for _, service := range r.Services {
		if service.Web() {
			r.Declared[service.Name] = service.Port
		}
	}
	return d, nil
}

func (d *Draft) inherit(f *Fleet, team, id string) (err error) {
	if d.source, err = f.Find(team, id); err != nil {
		return problem.NotFound.New("GET /v1/boxes?state=stopped lists those that can be restored.", "restore: %v", err)
	}
	old := d.source.record.Load()
	if old.Stop == nil {
		return problem.Conflict.New("Stop it first, or go on using it.", "restore: box %s has not stopped", id)
	}
	d.record = Record{Name: old.Name, Labels: old.Labels, Env: old.Env, Secrets: old.Secrets, MCPServers: old.MCPServers, IdleFreeze: old.IdleFreeze, Expose: old.Expose, Restored: id}
	for _, service := range old.Services {
		if service.Web() {
			service.Key = ident.Key()
		}
		d.record.Services = append(d.record.Services, service)
	}
	return nil
}

func merged(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

// ID returns the id that the box will have.
func (d *Draft) ID() string { return d.record.ID }

// Services returns the services that the box will start with. The caller sets their clearances.
func (d *Draft) Services() []Service { return d.record.Services }

// Create makes the box, and returns once it is ready for use.
func (f *Fleet) Create(d *Draft) (*Box, error) {
	if err := f.checkOpen(); err != nil {
		return nil, err
	}
	if d.source != nil {
		if err := d.source.finishStop(); err != nil {
			d.source.log.Error("the box cannot be restored", "error", err)
			return nil, problem.Conflict.New("They are kept. The gateway's log has the cause, such as a full disk or too deep a tree.",
				"restore: the files of box %s could not be archived", d.source.ID())
		}
	}
	// The record comes first, so that no crash can leave files or processes without one.
	d.record.CreatedAt, d.record.Deadline = time.Now(), f.deadlineIn(d.deadlineSec)
	if err := f.store.PutBox(d.record); err != nil {
		return nil, err
	}
	b := f.add(d.record, Starting)
	if err := b.Wake(); err != nil {
		return nil, errors.Join(err, b.forget())
	}
	b.log.Info("box started", "team", b.Team())
	return b, nil
}
