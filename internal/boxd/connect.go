package boxd

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"os"
	"strings"
)

// ConnectPart is the argument that makes the boxd executable call [Connect].
const ConnectPart = "connect"

// Connect joins standard input and output to a host outside the box, as ssh asks of a ProxyCommand.
func Connect(host, port string) error {
	conn, err := net.Dial("tcp", ProxyAddress())
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := fmt.Fprintf(conn, "CONNECT %s HTTP/1.0\r\n\r\n", net.JoinHostPort(host, port)); err != nil {
		return err
	}
	response := textproto.NewReader(bufio.NewReader(conn))
	status, err := response.ReadLine()
	if err == nil {
		_, err = response.ReadMIMEHeader()
	}
	if err != nil {
		return fmt.Errorf("the gateway did not answer: %w", err)
	}
	if !strings.Contains(status, " 200 ") {
		reason, _ := response.ReadLine()
		return fmt.Errorf("%s", reason)
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	_, err = io.Copy(os.Stdout, response.R)
	return err
}
