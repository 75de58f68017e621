package guard

import (
	"context"
	"net/netip"

	"github.com/boxgate/boxgate/policies/abi"
)

// RulesName is the name of the policy that the operator's spawn and egress rules make.
const RulesName = "rules"

// CheckAddresses follows the check of a destination. It returns the addresses of
// its host that the box may reach, by the rules for addresses. A private one
// needs a rule that names it or the host.
func (g *Guard) CheckAddresses(ctx context.Context, who Subject, req *abi.Request, addrs []netip.Addr, private func(netip.Addr) bool) ([]netip.Addr, error) {
	rules := &g.Config().Egress
	byAddress, hostNamed := rules.ByAddress(), rules.Names(req)
	var usable []netip.Addr
	var mildest Ruling
	for _, addr := range addrs {
		resolved := &abi.Request{Action: abi.NetworkEgress, Host: addr.String(), Port: req.Port}
		r := Ruling{Verdict: abi.Verdict{Decision: abi.Allow}, Policy: RulesName, request: req}
		if resolved.Host != req.Host { // else the rules have just judged it
			r.Verdict = byAddress.Judge(resolved)
		}
		if private(addr) && !hostNamed && !rules.Names(resolved) {
			r.Verdict = abi.Verdict{Decision: abi.Deny, Reason: "it is a loopback, private or link-local address, which only an egress rule that names it can allow"}
		}
		if mildest.Decision == 0 || r.Decision < mildest.Decision {
			mildest, usable = r, nil
		}
		if r.Decision == mildest.Decision {
			usable = append(usable, addr)
		}
	}
	if mildest.Decision <= abi.Allow {
		return usable, nil
	}
	h := g.hear(who, abi.NetworkEgress, "")
	h.input = h.describe(req)
	h.note(mildest, req)
	if err := g.conclude(ctx, &h); err != nil {
		return nil, err
	}
	return usable, nil
}
