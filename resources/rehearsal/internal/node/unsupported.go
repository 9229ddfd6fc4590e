//go:build !linux

package node

import (
	"context"
	"errors"
	"net"

	"azrig/resources/rehearsal/internal/node/spec"
)

var errUnsupported = errors.New("rehearsal nodes need Linux namespaces: run azrig in a Linux virtual machine, or in WSL2 on Windows")

// Main does nothing: there are no helper processes on this system.
func Main(spec.CloudServer) {}

// Probe says that this system cannot run nodes.
func Probe() error { return errUnsupported }

// Pool has no nodes on this system, and cannot start any.
type Pool struct{}

// Open returns an empty pool.
func Open(string) (*Pool, error) { return &Pool{}, nil }

// Start fails on this system.
func (*Pool) Start(context.Context, spec.Spec) error { return errUnsupported }

// Running reports false.
func (*Pool) Running(string) (bool, error) { return false, nil }

// Stop has nothing to stop.
func (*Pool) Stop(context.Context, string) error { return nil }

// Delete has nothing to delete.
func (*Pool) Delete(context.Context, string) error { return nil }

// Dial fails on this system.
func (*Pool) Dial(context.Context, string, int) (net.Conn, error) { return nil, errUnsupported }

// Console fails on this system.
func (*Pool) Console(string) (string, error) { return "", errUnsupported }

// HostKeys fails on this system.
func (*Pool) HostKeys(string) ([]string, error) { return nil, errUnsupported }

// Capture fails on this system.
func (*Pool) Capture(context.Context, string, string) error { return errUnsupported }

// DeleteImage has nothing to delete.
func (*Pool) DeleteImage(context.Context, string) error { return nil }

// Run fails on this system.
func (*Pool) Run(context.Context, Command) (spec.Result, error) { return spec.Result{}, errUnsupported }

// Import fails on this system.
func (*Pool) Import(context.Context, string, bool) error { return errUnsupported }

// FullRoom fails on this system.
func FullRoom() (spec.Room, error) { return spec.Room{}, errUnsupported }

// Inside reports false.
func Inside() bool { return false }

// Occupied reports false.
func (*Pool) Occupied() bool { return false }

// Purge has nothing to delete.
func (*Pool) Purge(context.Context) error { return nil }

// Close does nothing.
func (*Pool) Close() error { return nil }

// EraseFiles has nothing to erase.
func (*Pool) EraseFiles(string) error { return nil }
