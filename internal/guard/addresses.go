package guard

import (
	"context"
	"net/netip"

	"github.com/boxgate/boxgate/policies/abi"
	"github.com/boxgate/boxgate/policies/rule"
)

// The names of the policies that the operator's spawn and egress rules make.
const (
	RulesName      = "rules"
	AuditRulesName = "rules (audit)"
)

// CheckAddresses follows the check of a destination. It returns the addresses of
// its host that the box may reach, by the rules for addresses. A private one
// needs a rule that names it or the host.
func (g *Guard) CheckAddresses(ctx context.Context, who Subject, req *abi.Request, addrs []netip.Addr, private func(netip.Addr) bool) ([]netip.Addr, error) {
	cfg, h := g.Config(), g.hear(who, abi.NetworkEgress, "")
	h.input = h.describe(req)
	if r, _ := h.mildest(&cfg.AuditEgress, req, addrs, func(netip.Addr) bool { return false }); r.Decision > abi.Allow {
		r.Policy, r.Audit = AuditRulesName, true
		g.record(&h, h.verdict(r))
	}
	r, usable := h.mildest(&cfg.Egress, req, addrs, private)
	switch r.Decision {
	case abi.Deny:
		h.denial = &r
	case abi.Prompt:
		h.prompts = []Ruling{r}
	default:
		return usable, nil
	}
	if err := g.conclude(ctx, &h); err != nil {
		return nil, err
	}
	return usable[:1], nil // the one that the person saw
}

// mildest returns the best ruling that any of a host's addresses gets, and those that get it.
func (h *hearing) mildest(rules *rule.List, req *abi.Request, addrs []netip.Addr, private func(netip.Addr) bool) (best Ruling, usable []netip.Addr) {
	byAddress, hostNamed := rules.ByAddress(), rules.Names(req)
	for _, addr := range addrs {
		resolved := &abi.Request{Action: abi.NetworkEgress, Host: addr.String(), Port: req.Port}
		r := Ruling{Verdict: abi.Verdict{Decision: abi.Allow}, Policy: RulesName, Input: h.input, request: req}
		if resolved.Host != req.Host { // else the rules have just judged it
			r.Verdict = byAddress.Judge(resolved)
		}
		if private(addr) && !hostNamed && !rules.Names(resolved) {
			r.Verdict = abi.Verdict{Decision: abi.Deny, Reason: "it is a loopback, private or link-local address, which only an egress rule that names it can allow"}
		}
		if r.Decision == abi.Prompt {
			r.Input += " at " + resolved.Host
		}
		if best.Decision == 0 || r.Decision < best.Decision {
			best, usable = r, nil
		}
		if r.Decision == best.Decision {
			usable = append(usable, addr)
		}
	}
	return best, usable
}
