// Package review lets the tests judge every definition that is written to a local
// cloud. The judge is another process, so that azrig carries no schema library,
// and schemas are compiled once and not by every command.
package review

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

// Variable names the socket of a judge, in the environment of a local cloud.
const Variable = "AZRIG_TEST_REVIEWER"

const patience = 2 * time.Minute

// Write is a definition as a resource provider gets it, with no expression left.
type Write struct {
	Type, APIVersion string
	// Name is the resource's own, without its parent's.
	Name string
	Body map[string]any
	// Present is what a GET of the resource gives, or nil. The schemas leave out
	// read-only properties, which Azure ignores, so those that it has may be sent back.
	Present map[string]any
}

// Socket is the path of a Unix socket on which [Serve] listens.
type Socket string

// Check returns the judge's objection, or why it could not be asked.
func (s Socket) Check(w Write) error {
	conn, err := net.DialTimeout("unix", string(s), patience)
	if err != nil {
		return err
	}
	defer conn.Close()
	var objection string
	err = errors.Join(conn.SetDeadline(time.Now().Add(patience)), json.NewEncoder(conn).Encode(w), json.NewDecoder(conn).Decode(&objection))
	if err != nil {
		return fmt.Errorf("asking the reviewer: %w", err)
	}
	if objection != "" {
		return errors.New(objection)
	}
	return nil
}

// Serve judges what each connection sends, until the listener is closed.
func Serve(listener net.Listener, judge func(Write) error) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go answer(conn, judge)
	}
}

func answer(conn io.ReadWriteCloser, judge func(Write) error) {
	defer conn.Close()
	var w Write
	if json.NewDecoder(conn).Decode(&w) != nil {
		return // a command was killed while it asked
	}
	var objection string
	if err := judge(w); err != nil {
		objection = err.Error()
	}
	_ = json.NewEncoder(conn).Encode(objection) // likewise
}
