// Package azure has what is asked of Azure and what it answers, as plain data: a
// cluster's [Inventory], the [Change] that a build would make, an [Image], a [Failure].
// It does no I/O. Package sdk makes the calls, so those who only use the answers
// need not import Azure's SDK.
package azure
