package egress

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"
)

// These addresses are only looked at, never dialled.
func TestWhichAddressesArePrivate(t *testing.T) {
	own, _ := net.InterfaceAddrs()
	private := strings.Fields(`0.0.0.0 0.1.2.3 127.0.0.1 127.9.9.9 10.0.0.1 172.31.0.1 192.168.1.1 169.254.169.254 100.100.100.200 168.63.129.16
		198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00:ec2::254 fec0::1 ff02::1 ::7f00:1 64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:7f00:1::`)
	for _, addr := range own {
		private = append(private, addr.(*net.IPNet).IP.String())
	}
	for want, addrs := range map[bool][]string{true: private, false: strings.Fields("1.1.1.1 172.32.0.1 100.128.0.1 2606:4700::1 64:ff9b::101:101")} {
		for _, addr := range addrs {
			if isPrivate(netip.MustParseAddr(addr)) != want {
				t.Errorf("%s: want %v", addr, want)
			}
		}
	}
}

func connectTo(host string) (*route, error) {
	return parseDestination(&http.Request{Method: http.MethodConnect, URL: &url.URL{Host: host}})
}

func TestEachHostHasOneSpelling(t *testing.T) {
	for host, want := range map[string]string{
		"Example.COM.:443": "example.com:443", "bücher.example:1": "xn--bcher-kva.example:1", "ｅxample。com:1": "example.com:1",
		"a_b.r3---sn.test:1": "a_b.r3---sn.test:1", "[::FFFF:7f00:1]:80": "127.0.0.1:80", "[0::1]:80": "[::1]:80",
		"2130706433:80": "", "127.1:80": "", "0x7f000001:80": "", "0177.0.0.1:80": "", "１２７.0.0.1:80": "", "127.0.0.1.:80": "",
		"[fe80::1%eth0]:80": "", "a..test:1": "", "a.test..:1": "", "a b:1": "", ":80": "", "a.test": "", "a.test:65536": "",
	} {
		if got, err := connectTo(host); (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%s: got %v, %v", host, got, err)
		}
	}
}

func FuzzDestination(f *testing.F) {
	f.Add("Example.com.:443")
	f.Add("[::ffff:1.2.3.4]:1")
	f.Fuzz(func(t *testing.T, host string) {
		if first, err := connectTo(host); err == nil {
			if second, err := connectTo(first.String()); err != nil || second.String() != first.String() {
				t.Errorf("%v became %v, %v", first, second, err)
			}
		}
	})
}
