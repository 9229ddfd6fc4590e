//go:build linux

package node

import (
	"fmt"
	"os"
	"strings"

	"azrig/resources/rehearsal/internal/node/guest"
	"azrig/resources/rehearsal/internal/node/hub"
	"azrig/resources/rehearsal/internal/node/keeper"
	"azrig/resources/rehearsal/internal/node/spec"
	"azrig/resources/rehearsal/internal/node/sshd"
	"azrig/resources/rehearsal/internal/node/wire"
)

// Main returns at once, unless this process was started as one of the helpers
// behind a Pool. Then it is that helper, and exits when it is done. Cloud serves
// the nodes that have an identity. A node's sudo never gets this far: see package sudo.
func Main(cloud spec.CloudServer) {
	if len(os.Args) < 2 {
		return
	}
	var status int
	var err error
	switch args := os.Args[2:]; wire.Role(os.Args[1]) {
	case wire.RoleKeeper:
		status, err = keeper.Main(strings.Join(args, " "), cloud)
	case wire.RoleUnmapped:
		err = keeper.Unmapped()
	case wire.RoleHub:
		err = hub.Main()
	case wire.RoleInit:
		status, err = guest.Main()
	case wire.RoleSFTP:
		err = sshd.ServeSFTP()
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = max(status, 1)
	}
	os.Exit(status)
}
