package boxd

import (
	"errors"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

const (
	// gatewayPatience is how long a box's processes wait for a gateway that is away.
	gatewayPatience = time.Minute
	retryEvery      = 50 * time.Millisecond
)

var errGatewayAway = errors.New("the gateway has been away for a minute")

// insist calls try with the gateway's session until it is done. It counts its
// patience down in steps, so that time in which the box is frozen is not counted.
func (d *Daemon) insist(try func(wire.Session) (done bool)) error {
	for left := gatewayPatience; left > 0; time.Sleep(retryEvery) {
		if session := d.session.Load(); session != nil && try(*session) {
			return nil
		}
		if !d.Host.Suspended() {
			left -= retryEvery
		}
	}
	return errGatewayAway
}
