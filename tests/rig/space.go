package rig

// Space is a space as the API describes it.
type Space struct {
	ID, Name, State, BoxID, Ending string
	Repos                          []struct{ ID, Name, Branch string }
	Failure                        struct{ Reason, Output string }
	Kept                           *struct{ Reason string }
}

// Run is one run of a repo's script.
type Run struct {
	Kind, Status, Output, Reason, SpaceID string
	ExitCode                              *int
	Test                                  bool
}

// Register makes a repo with scripts, and returns its id.
func (c Client) Register(repo, scripts JSON) string {
	c.T.Helper()
	var made struct{ ID string }
	c.Call("POST", "/v1/repos", repo).Want(201).Into(&made)
	if scripts != nil {
		c.Call("PUT", "/v1/repos/"+made.ID+"/scripts", scripts).Want(200)
	}
	return made.ID
}

// NewSpace returns a space once it is ready or has failed, with its box.
func (c Client) NewSpace(request JSON) (space Space, b Box) {
	c.T.Helper()
	request["waitSec"] = Patience.Seconds()
	c.Call("POST", "/v1/spaces", request).Want(201).Into(&space)
	return space, Box{Status{ID: space.BoxID}, c}
}

// Runs returns a repo's, newest first.
func (c Client) Runs(repo string) []Run {
	c.T.Helper()
	var list struct{ Runs []Run }
	c.Call("GET", "/v1/repos/"+repo+"/runs", nil).Want(200).Into(&list)
	return list.Runs
}
