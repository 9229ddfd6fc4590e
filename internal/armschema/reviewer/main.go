// Command reviewer holds what local clouds are sent to the schemas in a folder.
// It prints the path of its socket, and ends when its standard input does.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"

	"azrig/internal/armschema"
	"azrig/internal/review"
)

func main() {
	if err := serve(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func serve(schemas string) error {
	dir, err := os.MkdirTemp("", "reviewer")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	if err != nil {
		return err
	}
	defer listener.Close()
	go review.Serve(listener, armschema.New(schemas).Check)
	fmt.Fprintln(os.Stdout, listener.Addr())
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}
