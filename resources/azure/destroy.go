package azure

// DestroyOptions widens or shortens a destroy.
type DestroyOptions struct {
	// WholeGroup deletes the group with all that is in it, whoever made it.
	// It is refused if the group holds an image or a gallery, unless Images is set.
	WholeGroup, Images bool
	// BatchAccounts deletes those too, and with them the quota that they were granted.
	BatchAccounts bool
	// Used deletes data that others use. Servers names the VMs that count as data, as they serve files.
	Used    bool
	Servers []string
	// NoWait returns once Azure has begun. If the group is to go, that is all it
	// takes. Otherwise only the machines can be begun, and the cluster's other
	// resources are Kept until Destroy is called again.
	NoWait bool
}

// Destroyed is what became of a group's resources, and of the cluster's role
// assignments and peerings outside it. After an error, Kept includes those
// that were to be deleted and may still exist.
type Destroyed struct {
	Deleted, Kept []Resource
	GroupDeleted  bool
	// Deleting and GroupDeleting are what was begun and not awaited.
	Deleting      []Resource
	GroupDeleting bool
}
