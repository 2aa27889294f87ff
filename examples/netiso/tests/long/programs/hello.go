// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause

// hello.c, in Go.
package main

import (
	"fmt"
	"net"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	for _, link := range must(net.Interfaces()) {
		for _, address := range must(link.Addrs()) {
			if ip := address.(*net.IPNet).IP.To4(); ip != nil {
				fmt.Println(link.Name, ip)
			}
		}
	}
	listener := must(net.Listen("tcp", ":7000"))
	fmt.Println("ready")
	client := must(listener.Accept())
	fmt.Fprint(client, client.RemoteAddr().(*net.TCPAddr).IP)
}
