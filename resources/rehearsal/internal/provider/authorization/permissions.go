package authorization

import (
	"slices"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
)

// The built-in roles that the local cloud tells apart. Any other counts as Owner.
const (
	readerRole             = "acdd72a7-3385-48ef-bd42-f606fba81ae7"
	contributorRole        = "b24988ac-6180-42a0-ab88-20f7382dd24c"
	vaultAdministratorRole = "00482a5a-887f-4fb3-b363-3b7fe8e74483"
	secretsOfficerRole     = "b86a8fe4-44ce-4948-aee5-eccb2c155cd7"
	secretsUserRole        = "4633458b-17de-408a-b874-0445c86b69e6"
	identityOperatorRole   = "f1a07417-d97a-45cb-824c-7a7467783830"
	blobReaderRole         = "2a2b9908-6ea1-4ae2-8e65-a410df84e7d1"
	blobContributorRole    = "ba92f5b4-2d11-453d-a403-e96b0029c9fe"
	blobOwnerRole          = "b7e6dc6d-f1e8-4753-8033-0f276bb0955b"
)

// right is what a request needs of a role.
type right string

const (
	mayRead        right = "read"
	mayWrite       right = "write"
	mayAssign      right = "assign"
	mayReadSecret  right = "get"
	mayWriteSecret right = "set"
	mayAttach      right = "assign/action"
	mayReadBlobs   right = "blobs/read"
	mayWriteBlobs  right = "blobs/write"
)

// rightsOf returns what a role allows. No role that manages a vault may read its secrets,
// and none that manages a storage account its blobs.
func rightsOf(role string) []right {
	switch arm.Key(role) {
	case readerRole:
		return []right{mayRead}
	case contributorRole:
		return []right{mayRead, mayWrite, mayAttach}
	case identityOperatorRole:
		return []right{mayRead, mayAttach}
	case blobReaderRole:
		return []right{mayReadBlobs}
	case blobContributorRole, blobOwnerRole:
		return []right{mayReadBlobs, mayWriteBlobs}
	case secretsUserRole:
		return []right{mayReadSecret}
	case secretsOfficerRole, vaultAdministratorRole:
		return []right{mayReadSecret, mayWriteSecret}
	}
	return []right{mayRead, mayWrite, mayAssign, mayAttach}
}

// PermissionsSuffix ends the path that asks for the caller's permissions, in lower case.
const PermissionsSuffix = "/providers/microsoft.authorization/permissions"

// ListPermissions says what the caller may do in a subscription or group, in the words of the built-in roles.
func ListPermissions(backend provider.Backend, scope string, who Caller) (arm.Reply, error) {
	s, err := backend.View()
	if err != nil {
		return arm.Reply{}, err
	}
	_, err = s.Container(scope)
	rights := arm.Filter([]right{mayRead, mayWrite, mayAssign, mayAttach}, func(needed right) bool { return who.may(needed, scope) })
	return arm.OK(document.Object{"value": permissions(rights)}), err
}

// getRoleDefinition says what a role allows.
func getRoleDefinition(_ provider.Backend, q *arm.Request) (arm.Reply, error) {
	role := arm.LastSegment(q.Path)
	return arm.OK(document.Object{"id": q.Path, "name": role, "properties": document.Object{"permissions": permissions(rightsOf(role))}}), nil
}

// permissions puts rights in Azure's words.
func permissions(rights []right) []document.Object {
	const blobs = arm.TypeContainer + "/"
	words := func(of map[right]string) []string {
		return arm.Filter(arm.Map(rights, func(r right) string { return of[r] }), func(word string) bool { return word != "" })
	}
	actions := words(map[right]string{mayRead: "*/read", mayAttach: arm.TypeUserIdentity + "/*/assign/action"})
	notActions := []string{}
	if slices.Contains(rights, mayWrite) {
		actions = []string{"*"}
		if !slices.Contains(rights, mayAssign) {
			notActions = []string{"Microsoft.Authorization/*/Delete", "Microsoft.Authorization/*/Write"}
		}
	}
	dataActions := words(map[right]string{mayReadBlobs: blobs + string(mayReadBlobs), mayWriteBlobs: blobs + string(mayWriteBlobs)})
	return []document.Object{{"actions": actions, "notActions": notActions, "dataActions": dataActions}}
}
