// Command app is what tests run inside boxes.
//
//	app serve ADDRESS         answer HTTP and WebSockets
//	app lend ADDRESS SOCKET   listen, and pass the listener to the test at a Unix socket
//	app syscall NUMBER ARG... make a system call, and print its error
package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"strconv"
	"syscall"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

func main() {
	commands := map[string]func([]string) error{"serve": serve, "lend": lend, "syscall": rawCall}
	if len(os.Args) < 3 || commands[os.Args[1]] == nil {
		log.Fatal("usage: app serve|lend|syscall ...")
	}
	if err := commands[os.Args[1]](os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func lend(args []string) error {
	listener, listenErr := net.Listen("tcp", args[0])
	test, dialErr := net.Dial("unix", args[1])
	if err := errors.Join(listenErr, dialErr); err != nil {
		return err
	}
	return wire.NewStream(test).SendFile(listener.(*net.TCPListener))
}

func rawCall(args []string) error {
	var words [4]uintptr
	for i, arg := range args {
		word, err := strconv.ParseUint(arg, 0, 64)
		if err != nil {
			return err
		}
		words[i] = uintptr(word)
	}
	_, _, errno := syscall.RawSyscall(words[0], words[1], words[2], words[3])
	fmt.Print(int(errno))
	return nil
}
