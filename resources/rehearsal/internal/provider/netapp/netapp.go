// Package netapp is Microsoft.NetApp. Start with [Provider].
package netapp

import (
	"cmp"
	"slices"

	"azrig/internal/pattern"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/provider/network"
	"azrig/resources/rehearsal/internal/state"
)

const (
	gib            = 1 << 30
	tib            = 1 << 40
	smallestVolume = 50 * gib
)

var (
	accountName = pattern.New(`^[a-zA-Z0-9][-\w]{0,127}$`)
	poolName    = pattern.New(`^[a-zA-Z0-9][-\w]{0,63}$`)
	volumeName  = pattern.New(`^[a-zA-Z][-\w]{0,63}$`)
	exportPath  = pattern.New(`^[a-zA-Z][-\w]{0,79}$`)
)

const versions = `2022-01-01 2022-03-01 2022-05-01 2022-09-01 2022-11-01 2023-05-01 2023-07-01 2023-11-01 2024-01-01 2024-03-01
	2024-05-01 2024-07-01 2024-09-01 2025-01-01 2025-03-01 2025-06-01`

// Provider returns NetApp accounts, capacity pools and volumes.
func Provider() provider.Provider {
	return provider.Provider{
		Kinds: []provider.Kind{
			{Name: arm.TypeNetApp, Names: accountName, Put: putAccount, EmptyFirst: true},
			{Name: arm.TypePool, Names: poolName, Put: putPool, EmptyFirst: true},
			{Name: arm.TypeVolume, Names: volumeName, Put: putVolume},
		},
		Versions: map[string]string{arm.TypeNetApp: versions, "Microsoft.NetApp/locations": versions},
		Routes:   map[string]provider.Handler{"POST Microsoft.NetApp/locations/*/checkFilePathAvailability": provider.Reading(checkFilePath)},
	}
}

// bytesAt reads a size, which may not fit an int.
func bytesAt(body document.Object, path string) int64 {
	size, _ := body.Get(path).(float64)
	return int64(size)
}

func putAccount(w *provider.Write) error {
	for _, directory := range w.Body.Objects("properties.activeDirectories") {
		for _, property := range []string{"username", "password", "domain", "dns", "smbServerName"} {
			if directory.Text(property) == "" {
				return arm.InvalidParameter(property, "An Active Directory connection needs the property '%s'.", property)
			}
		}
		directory.Set("password", "****************")
	}
	return nil
}

func putPool(w *provider.Write) error {
	switch size := bytesAt(w.Body, "properties.size"); {
	case size < tib || size%tib != 0:
		return arm.InvalidParameter("size", "The size of a pool must be a whole number of TiB, in bytes.")
	case !arm.OneOf(w.Body.Text("properties.serviceLevel"), "Standard", "Premium", "Ultra", "StandardZRS", "Flexible"):
		return arm.InvalidParameter("serviceLevel", "The service level '%s' is invalid.", w.Body.Text("properties.serviceLevel"))
	case size < allotted(w.Cloud.State, w.ID, w):
		return arm.BadRequest("PoolSizeTooSmall", "Pool %s cannot be smaller than its volumes.", w.Name())
	}
	w.Keep("properties.poolId", arm.NewGUID())
	return w.Fixed("properties.", "serviceLevel")
}

// allotted adds up a pool's volumes, apart from the one being written.
func allotted(s *state.State, pool string, w *provider.Write) (total int64) {
	for _, volume := range s.Below(pool, arm.TypeVolume) {
		if volume.Key() != w.Key() {
			total += bytesAt(volume.Body, "properties.usageThreshold")
		}
	}
	return total
}

func putVolume(w *provider.Write) error {
	if err := cmp.Or(checkVolume(w), w.Fixed("properties.", "creationToken", "subnetId")); err != nil {
		return err
	}
	subnet, err := network.JoinAs(w, w.Body.Text("properties.subnetId"), network.NetAppDelegation)
	if err != nil {
		return err
	}
	if w.Old == nil {
		place, err := mountTarget(w.Cloud.State, subnet)
		if err != nil {
			return err
		}
		w.Interfaces = []state.Attachment{place}
	}
	w.Keep("properties.fileSystemId", arm.NewGUID())
	w.Body.Default("properties.protocolTypes", []any{"NFSv3"})
	id := w.Body.Text("properties.fileSystemId")
	w.Body.Set("properties.mountTargets", []document.Object{{"mountTargetId": id, "fileSystemId": id, "ipAddress": w.Interfaces[0].Address.String()}})
	return nil
}

// mountTarget returns the address that a subnet's volumes share.
func mountTarget(s *state.State, subnet *network.Allocator) (state.Attachment, error) {
	if other := s.User(subnet.Subnet(), arm.TypeVolume); other != nil {
		return other.Interfaces[0], nil
	}
	return subnet.Next()
}

func checkVolume(w *provider.Write) error {
	pool := w.Parent()
	account := w.Cloud.Find(arm.ParentID(arm.ParentID(w.ID)))
	size := bytesAt(w.Body, "properties.usageThreshold")
	token := w.Body.Text("properties.creationToken")
	switch {
	case size < smallestVolume:
		return arm.InvalidParameter("usageThreshold", "A volume must have at least %d GiB.", smallestVolume/gib)
	case size+allotted(w.Cloud.State, pool.ID, w) > bytesAt(pool.Body, "properties.size"):
		return arm.BadRequest("PoolSizeTooSmall", "Pool %s is too small for the combined size of its volumes.", pool.Name())
	case !exportPath.MatchString(token):
		return arm.InvalidParameter("creationToken", "The file path '%s' is invalid. It must match %s.", token, exportPath)
	case !arm.OneOf(w.Body.Text("properties.serviceLevel"), "", pool.Body.Text("properties.serviceLevel")):
		return arm.InvalidParameter("serviceLevel", "The service level of a volume must be that of its pool.")
	case arm.OneOf("CIFS", w.Body.Texts("properties.protocolTypes")...) && len(account.Body.Objects("properties.activeDirectories")) == 0:
		return arm.BadRequest("NoActiveDirectoryConfigured", "An SMB volume needs an Active Directory connection on the account %s.", account.Name())
	case w.Old == nil && exports(w.Cloud.State, w.Body.Text("properties.subnetId"), token):
		return arm.Conflict("FilePathAlreadyInUse", "The file path '%s' is already in use in this subnet.", token)
	}
	return nil
}

// exports reports whether a volume in a subnet has a file path. Other subnets may repeat it.
func exports(s *state.State, subnet, path string) bool {
	return slices.ContainsFunc(s.Below(arm.SubscriptionID(subnet), arm.TypeVolume), func(volume *state.Resource) bool {
		return volume.Body.Is("properties.subnetId", subnet) && volume.Body.Is("properties.creationToken", path)
	})
}

func checkFilePath(s *provider.View, q *arm.Request) (arm.Reply, error) {
	subnet := q.Body.Text("subnetId")
	if _, err := s.Lookup(subnet); err != nil {
		return arm.Reply{}, arm.InvalidParameter("subnetId", "The subnet '%s' was not found.", subnet)
	}
	if exports(s.State, subnet, q.Body.Text("name")) {
		return arm.OK(document.Object{"isAvailable": false, "reason": "AlreadyExists", "message": "The file path is already in use."}), nil
	}
	return arm.OK(document.Object{"isAvailable": true}), nil
}
