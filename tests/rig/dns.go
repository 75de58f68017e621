package rig

import (
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// A DNS is a name server on loopback.
type DNS struct {
	Addr  string
	asked sync.Map
}

// ServeDNS answers with the IPv4 address that each name has in hosts, and knows no other name.
func ServeDNS(t testing.TB, hosts map[string]string) *DNS {
	t.Helper()
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	Check(t, err)
	t.Cleanup(func() { conn.Close() })
	d := &DNS{Addr: conn.LocalAddr().String()}
	go func() {
		for packet := make([]byte, 1500); ; {
			n, client, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			var message dnsmessage.Message
			if message.Unpack(packet[:n]) == nil {
				d.answer(&message, hosts)
				reply, _ := message.Pack()
				_, _ = conn.WriteTo(reply, client)
			}
		}
	}()
	return d
}

func (d *DNS) answer(message *dnsmessage.Message, hosts map[string]string) {
	question := message.Questions[0]
	name := strings.TrimSuffix(question.Name.String(), ".")
	d.asked.Store(name, true)
	message.Response, message.RecursionAvailable, message.Additionals = true, true, nil
	if addr, err := netip.ParseAddr(hosts[name]); err != nil {
		message.RCode = dnsmessage.RCodeNameError
	} else if question.Type == dnsmessage.TypeA {
		message.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}, Body: &dnsmessage.AResource{A: addr.As4()},
		}}
	}
}

// WasAsked reports whether anyone has looked a name up.
func (d *DNS) WasAsked(name string) bool {
	_, asked := d.asked.Load(name)
	return asked
}
