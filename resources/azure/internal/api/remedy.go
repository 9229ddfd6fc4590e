package api

import (
	"strings"

	"azrig/resources/azure"
)

func causeOf(code, message string) azure.Cause {
	message = strings.ToLower(message)
	switch {
	case strings.HasSuffix(code, "AllocationFailed"), strings.HasPrefix(code, "Overconstrained"), code == "SkuNotAvailable" && strings.Contains(message, "capacity"):
		return azure.Capacity
	case code == "TooManyRequests", strings.HasSuffix(code, "Throttled"), strings.Contains(message, "too many requests"):
		return azure.Throttling
	case strings.HasSuffix(code, "QuotaExceeded"), strings.Contains(code, "CoreQuota"), strings.HasSuffix(code, "LimitReached"), strings.Contains(message, "cores quota"):
		return azure.Quota
	}
	return ""
}

// remedy says what to do about one of Azure's errors, or nothing.
func remedy(code, message string) string {
	if code == "InUseSubnetCannotBeDeleted" {
		return subnetRemedy(message)
	}
	if r := remedyByMessage(strings.ToLower(message)); r != "" {
		return r
	}
	for _, known := range []struct{ codes, remedy string }{
		{"SkuNotAvailable", "choose another size, zone or region"},
		{"AllocationFailed ZonalAllocationFailed", "Azure has no capacity now, which is not a matter of quota; build again later, or choose another size, zone or region"},
		{"OverconstrainedAllocationRequest OverconstrainedZonalAllocationRequest", "Azure has no capacity that meets every constraint; drop one, such as the zone, spot or the single placement group"},
		{"QuotaExceeded ResourceQuotaExceeded PublicIPCountLimitReached", "use less, or request more quota under Quotas in the Azure portal"},
		{"TooManyRequests SubscriptionRequestsThrottled", "Azure is throttling requests; try again later"},
		{"MissingSubscriptionRegistration", "register the provider that the message names: az provider register --namespace NAME"},
		{"AuthorizationFailed LinkedAuthorizationFailed", "have a role with that action, such as Contributor, assigned on that scope"},
		{"InvalidAuthenticationToken InvalidAuthenticationTokenTenant ExpiredAuthenticationToken", "sign in again, to the subscription's tenant"},
		{"SubscriptionNotFound", "check the subscription's id, and that you are signed in to its tenant"},
		{policyCode, azure.PolicyRemedy},
		{"RequestDisallowedByAzure", "this subscription may not use the region; choose another location, or ask Azure's support for access to it"},
		{"SecretNotFound", "check the secret's name, or add it to the vault"},
		{"UnAuthorizedForCredentialOperations", "enable the registry's admin user: az acr update --name NAME --admin-enabled true"},
		{"ScopeLocked", "remove the lock that the message names"},
		{"ImageNotFound PlatformImageNotFound GalleryImageNotFound", "check the image's name, and that it is available in this region"},
		{"VMMarketplaceInvalidInput", "give the image's own purchase plan, or none if it has none"},
		{"MarketplacePurchaseEligibilityFailed ResourcePurchaseValidationFailed", "read the image's terms, and pass --accept-terms"},
		{"InvalidParameter InvalidResourceReference", "correct the value that the message names"},
		{"PropertyChangeNotAllowed", "Azure cannot change this on an existing machine; undo the change, or pass --replace with its name"},
		{"AccountCoreQuotaReached AccountLowPriorityCoreQuotaReached AccountSpotCoreQuotaReached AccountVMSeriesCoreQuotaReached", "use fewer nodes, or request more quota for the Batch account"},
		{"DnsRecordInUse", "choose another dns_name, or rename the VM"},
		{"StorageAccountAlreadyTaken", "choose another name, which must be unique in all of Azure"},
		{"PrincipalNotFound", "the machine's identity is not known everywhere yet; build again in a minute"},
		{"SubnetIsFull", "use a larger subnet; overprovisioning needs a fifth more addresses"},
		{"OSProvisioningTimedOut OSProvisioningClientError", "the machine did not finish booting; read its boot log, and check that a captured image was deprovisioned"},
		{"AnotherOperationInProgress DeploymentActive DeploymentActiveAndUneditable ResourceGroupBeingDeleted NicReservedForAnotherVm 429", "wait for Azure to finish the other operation, then try again"},
		{"DeploymentQuotaExceeded", "delete old deployments from the group's history"},
		{"InternalServerError InternalExecutionError InternalOperationError Canceled", "try again; only what is undone is repeated"},
	} {
		if strings.Contains(" "+known.codes+" ", " "+code+" ") {
			return known.remedy
		}
	}
	return ""
}

// subnetRemedy names what holds a subnet, if the message does.
func subnetRemedy(message string) string {
	who := "something"
	_, rest, _ := strings.Cut(message, "in use by")
	if h, ok := HolderIn(rest); ok {
		who = h.String()
	}
	return who + " has an address in it; if that is deleted already, Azure can take an hour to let go, so try again later, and otherwise remove it first"
}

// remedyByMessage covers causes that share a code, such as BadRequest or
// OperationNotAllowed, and differ only in their wording.
func remedyByMessage(message string) string {
	for _, known := range []struct{ phrase, remedy string }{
		{"valid rsa key", "Machine Learning takes only an RSA key; name one with ssh_key"},
		{"vault with the same name already exists in deleted state", "purge it with az keyvault purge, or give the workspace another name"},
		{"soft-deleted workspace", "purge it under Recently deleted in the Azure portal, or give the workspace another name"},
		{"lower than the current spot price", "raise spot_max_price, or leave it out"},
		{"lowprioritycores", "use fewer spot machines, or request more spot quota for the region"},
		{"total regional cores", "use fewer or smaller machines, or request more total regional vCPU quota"},
		{"cores quota", "use fewer machines, or request more vCPU quota for this family of sizes"},
		{"too many requests", "Azure is throttling requests; try again later"},
		{"deallocate the vm", "deallocate it first, or pass --replace with its name"},
		{"hypervisor generation", "use an image of a generation that the size boots; Gen2 images often have gen2 or g2 in their SKU"},
		{"cannot boot with os image", "use an image that supports the size's disk controller; for NVMe, a captured image must be in a gallery"},
	} {
		if strings.Contains(message, known.phrase) {
			return known.remedy
		}
	}
	return ""
}
