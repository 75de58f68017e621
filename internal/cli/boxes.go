package cli

var showBox = details("id", "name", "state", "reason", "space", "labels", "holds.by", "sceneUrl", "services.url", "ports", "secrets",
	"review.url", "approvals.id", "lastUsedAt", "freeze.at", "freeze.blockedBy", "stopsAt")

var (
	envFlag    = flag{"env", "env e", pairs{}, "a variable, as `NAME=value`; can be repeated"}
	secretFlag = flag{"secrets", "secret", []string{}, "the `name` of a secret to get as a variable; can be repeated"}
	afterFlag  = flag{"after", "after", "", "go on from the page before"}
)

func limitFlag(usage string) flag { return flag{"limit", "limit", 0, usage} }

var boxCommands = command{use: "boxes", short: "Start, list and stop boxes, or take one over", children: append([]command{
	{
		use: "start [name]", short: "Start a box, and print its id",
		example: "export BOXGATE_BOX=$(boxgate boxes start shop)",
		flags: []flag{
			envFlag, secretFlag,
			{"labels", "label", pairs{}, "a label, as `NAME=value`; can be repeated"},
			{"idleFreezeSec", "idle-freeze", 0, "freeze it after this many idle `seconds`"},
			{"restore", "restore", "", "start with the files of this stopped `box`"},
			{"repos", "repo", []string{}, "start in a new space, with a checkout of this `repo`; can be repeated"},
			{"space", "space", "", "go back into the space with this `id`"},
		},
		route: "POST /v1/boxes", show: value("id"),
	},
	{
		use: "list", short: "List the team's boxes", example: "boxgate boxes list --state frozen",
		flags: []flag{{"state", "state", "", "starting, ready, frozen, stopped or failed (default all but stopped)"}, limitFlag("the most boxes (default 100)"), afterFlag},
		route: "GET /v1/boxes", show: table("boxes", "id", "state", "lastUsedAt", "holds.by", "name"),
	},
	{use: "status [box]", short: "Describe a box, without waking it", example: "boxgate boxes status", route: getInBox, show: showBox},
	{use: "stop [box]", short: "Stop a box, and archive its /work", example: `boxgate boxes stop "$BOX"`, route: deleteInBox, show: value("state")},
	{use: "freeze [box]", short: "Freeze a box now", example: "boxgate boxes freeze", route: postInBox + "/freeze", show: value("state")},
	{use: "wake [box]", short: "Wake a box", example: "boxgate boxes wake", route: postInBox + "/wake", show: value("state")},
	{use: "takeover [box]", short: "Take a box over, which locks agents out", example: "boxgate boxes takeover", route: postInBox + "/takeover", show: showBox},
	{
		use: "handback [box]", short: "End your hold on a box", example: "boxgate boxes handback --message 'I have signed in'",
		flags: []flag{{"message", "message m", "", "what the agent that asked for you is told"}},
		route: postInBox + "/takeover/handback", show: showBox,
	},
}, takeoverRequestCommands...)}
