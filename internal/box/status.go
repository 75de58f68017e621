package box

import (
	"slices"
	"time"
)

// flowWindow is how long after its last payload a stream still shows as traffic.
const flowWindow = time.Second

// A Status is what callers see of a box.
type Status struct {
	ID              string            `json:"id"`
	E2BID           string            `json:"e2bId,omitempty" doc:"Its id for the E2B SDK, which opens its web ports as a URL does"`
	Name            string            `json:"name"`
	Space           string            `json:"space,omitempty" doc:"The id of the space whose checkouts it has"`
	Labels          map[string]string `json:"labels"`
	Secrets         []string          `json:"secrets" doc:"The names of those that every command gets"`
	State           State             `json:"state" enum:"starting,ready,frozen,stopped,failed"`
	Reason          string            `json:"reason,omitempty" doc:"Why it has stopped or failed"`
	Takeover        bool              `json:"takeover"`
	Holds           []HoldStatus      `json:"holds,omitempty" doc:"Who has taken it over"`
	SceneURL        string            `json:"sceneUrl" doc:"Opens the box's first web service"`
	Services        []ServiceStatus   `json:"services"`
	Device          string            `json:"device,omitempty" doc:"The one whose screen is shown"`
	Ports           []int             `json:"ports" doc:"The TCP ports that are listening in the box"`
	Expose          Expose            `json:"expose"`
	Limits          Limits            `json:"limits" doc:"Only those that are in force"`
	SpawnCheck      bool              `json:"spawnCheck" doc:"Whether the policies judge each program that starts in it, and not only the text of commands"`
	CreatedAt       time.Time         `json:"createdAt"`
	LastUsedAt      time.Time         `json:"lastUsedAt"`
	Freeze          FreezeStatus      `json:"freeze"`
	StopsAt         *time.Time        `json:"stopsAt" doc:"If it is not used again"`
	Deadline        *time.Time        `json:"deadline,omitempty" doc:"When it stops even if it is in use"`
	RestorableUntil *time.Time        `json:"restorableUntil,omitempty"`
}

// A FreezeStatus says when a box will freeze, or why it will not.
type FreezeStatus struct {
	At        *time.Time `json:"at" doc:"Null unless the box is ready and nothing holds it awake"`
	BlockedBy []string   `json:"blockedBy" doc:"Any of command, traffic, operation, takeover and cpu"`
}

// A HoldStatus is what callers see of a [Hold].
type HoldStatus struct {
	By    string    `json:"by"`
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
}

// A ServiceStatus is what callers see of a [Service].
type ServiceStatus struct {
	Name   string   `json:"name"`
	Port   int      `json:"port"`
	Web    bool     `json:"web"`
	URL    string   `json:"url" doc:"Empty unless web is true"`
	Access Access   `json:"access"`
	Host   HostMode `json:"host"`
	Cmd    string   `json:"cmd,omitempty"`
	Cwd    string   `json:"cwd,omitempty"`
	ExecID string   `json:"execId,omitempty" doc:"For reading the output of cmd"`
}

// Status describes the box. Looking neither wakes it nor keeps it awake.
func (b *Box) Status() Status {
	record, condition := b.record.Load(), b.condition.Load()
	settings, clock := b.fleet.Settings(), b.fleet.clock
	status := Status{
		ID:         record.ID,
		E2BID:      record.e2bID(),
		Name:       record.Name,
		Labels:     merged(record.Labels),
		Secrets:    append([]string{}, record.Secrets...),
		State:      condition.state,
		Reason:     condition.failure,
		SceneURL:   settings.Domain.Origin(record.sceneLabel()),
		Services:   []ServiceStatus{},
		Ports:      []int{},
		Expose:     record.Expose,
		Space:      record.Space,
		Device:     record.Device.Name,
		SpawnCheck: b.ChecksSpawns(),
		CreatedAt:  record.CreatedAt.UTC(),
		LastUsedAt: time.Unix(0, b.lastUsedAt.Load()).UTC(),
		Freeze:     FreezeStatus{BlockedBy: []string{}},
	}
	for _, service := range record.Services {
		status.Services = append(status.Services, b.serviceStatus(service))
	}
	if stop := record.Stop; stop != nil {
		status.State, status.Reason = Stopped, stop.Reason
		status.RestorableUntil = new(clock.when(stop.Uptime + settings.KeepArchive))
		return status
	}
	for _, hold := range b.holds() {
		status.Takeover = true
		status.Holds = append(status.Holds, HoldStatus{By: hold.Name, Since: hold.Since.UTC(), Until: clock.when(hold.Until)})
	}
	status.Ports = append(status.Ports, b.knownPorts()...)
	lastUsed := time.Duration(b.lastUsed.Load())
	status.Limits, status.StopsAt = condition.limits, new(clock.when(lastUsed+settings.ExpireAfter))
	if deadline := record.Deadline; deadline != nil {
		status.Deadline, status.StopsAt = new(clock.when(deadline.At)), new(clock.when(min(deadline.At, lastUsed+settings.ExpireAfter)))
	}
	if status.State == Ready {
		status.Freeze.BlockedBy = append(status.Freeze.BlockedBy, b.awakeFor()...)
		if len(status.Freeze.BlockedBy) == 0 {
			status.Freeze.At = new(clock.when(lastUsed + b.idleFreeze()))
		}
	}
	return status
}

func (b *Box) awakeFor() []string {
	reasons, traffic := b.blockers(), purposeNames[ForTraffic]
	lastFlow := time.Duration(b.lastFlow.Load())
	if lastFlow > 0 && b.fleet.clock.now()-lastFlow < flowWindow && !slices.Contains(reasons, traffic) {
		reasons = append(reasons, traffic)
	}
	if b.working() {
		reasons = append(reasons, "cpu")
	}
	return reasons
}

func (b *Box) serviceStatus(s Service) ServiceStatus {
	status := ServiceStatus{Name: s.Name, Port: s.Port, Web: s.Web(), URL: b.serviceURL(s), Access: s.Access, Host: s.Host, Cmd: s.Cmd, Cwd: s.Cwd}
	if s.Cmd != "" {
		status.ExecID = s.execID()
	}
	return status
}
