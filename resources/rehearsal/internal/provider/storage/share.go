package storage

import (
	"azrig/internal/pattern"
	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
	"azrig/resources/rehearsal/internal/state"
)

// accountOf returns the definition of a share's or a container's account.
func accountOf(w *provider.Write) document.Object {
	if account := w.Cloud.Visible(arm.ParentID(arm.ParentID(w.ID)), arm.TypeAccount); account != nil {
		return account.Body
	}
	return nil
}

func putShare(w *provider.Write) error {
	const leastPremiumGiB, mostGiB = 100, 102400
	if !isStorageName(w.Name()) {
		return arm.BadRequest("InvalidResourceName", "The specified resource name '%s' contains invalid characters, or its length is not within the permissible limits.", w.Name())
	}
	account := accountOf(w)
	least := 1
	files := account.Is("kind", "FileStorage")
	if files {
		least = leastPremiumGiB
	}
	w.Body.Default("properties.enabledProtocols", "SMB")
	switch size := w.Body.Int("properties.shareQuota"); {
	case !files && isPremium(account):
		return arm.BadRequest("FeatureNotSupportedForAccount", "File is not supported for the account.")
	case !files && w.Body.Is("properties.enabledProtocols", "NFS"):
		return arm.BadRequest("InvalidHeaderValue", "NFS shares need an account of the kind FileStorage.")
	case w.Body.Has("properties.shareQuota") && (size < least || size > mostGiB):
		return arm.BadRequest("InvalidHeaderValue", "The share's quota must be from %d to %d GiB.", least, mostGiB)
	}
	return w.Fixed("properties.", "enabledProtocols")
}

func eraseShare(c *provider.Change, share *state.Resource) {
	account := arm.LastSegment(arm.ParentID(arm.ParentID(share.ID)))
	c.ErasedShares = append(c.ErasedShares, arm.Key(account+"/"+share.Name()))
}

func putContainer(w *provider.Write) error {
	if accountOf(w).Is("kind", "FileStorage") {
		return arm.BadRequest("FeatureNotSupportedForAccount", "Blob is not supported for the account.")
	}
	if name := w.Name(); !isStorageName(name) && name != "$root" && name != "$web" {
		return arm.BadRequest("ContainerOperationFailure", "The specified resource name '%s' contains invalid characters, or its length is not within the permissible limits.", name)
	}
	return nil
}

var containerName = pattern.New(`^[a-z0-9](-?[a-z0-9])+$`)

func isStorageName(name string) bool {
	const least, most = 3, 63
	return containerName.MatchString(name) && len(name) >= least && len(name) <= most
}
