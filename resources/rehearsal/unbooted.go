package rehearsal

import (
	"context"
	"errors"
	"net"

	"azrig/resources/rehearsal/internal/node/spec"
)

var errUnbooted = errors.New("this local cloud was opened without nodes")

// unbooted takes the place of the nodes where only Azure's answers matter.
type unbooted struct{}

func (unbooted) Start(context.Context, spec.Spec) error              { return nil }
func (unbooted) Running(string) (bool, error)                        { return true, nil }
func (unbooted) Stop(context.Context, string) error                  { return nil }
func (unbooted) Delete(context.Context, string) error                { return nil }
func (unbooted) Dial(context.Context, string, int) (net.Conn, error) { return nil, errUnbooted }
func (unbooted) Console(string) (string, error)                      { return "", nil }
func (unbooted) HostKeys(string) ([]string, error)                   { return nil, errUnbooted }
func (unbooted) Capture(context.Context, string, string) error       { return nil }
func (unbooted) DeleteImage(context.Context, string) error           { return nil }
func (unbooted) EraseFiles(string) error                             { return nil }
func (unbooted) Close() error                                        { return nil }
