package azure

import (
	"errors"
	"slices"
	"strings"

	"azrig/resources"
	"azrig/resources/internal/arm"
	"azrig/resources/preflight"
)

// PolicyRemedy is for a denial that no key of the config is known to satisfy.
const PolicyRemedy = "change the config to meet the policy, or ask its owner for an exemption"

// Denials returns findings for the denials by a policy that an error holds, and the rest of the error.
func Denials(cluster resources.Cluster, err error) (findings []preflight.Finding, rest error) {
	denied, rest := splitDenials(err)
	findings, _ = DenialsAmong(cluster, denied)
	return findings, rest
}

// splitDenials leaves an error without a denial as it is.
func splitDenials(err error) (denied []Failure, rest error) {
	var others []error
	switch e := err.(type) { //nolint:errorlint // this walks the tree itself
	case *Failure:
		if e.Policy != "" {
			return []Failure{*e}, nil
		}
	case *DeployError:
		var left []Failure
		for _, f := range e.Failures {
			if f.Policy != "" {
				denied = append(denied, f)
			} else {
				left = append(left, f)
			}
		}
		if left != nil {
			others = []error{&DeployError{Failures: left}}
		}
	case interface{ Unwrap() []error }:
		for _, inner := range e.Unwrap() {
			found, other := splitDenials(inner)
			denied = append(denied, found...)
			others = append(others, other)
		}
	case interface{ Unwrap() error }:
		denied, rest = splitDenials(e.Unwrap())
		others = []error{rest}
	}
	if denied == nil {
		return nil, err
	}
	return denied, errors.Join(others...)
}

// DenialsAmong turns the failures that policies caused into findings at the keys that would
// satisfy them, and returns the other failures. Resources that one edit mends share a finding.
func DenialsAmong(cluster resources.Cluster, failures []Failure) (findings []preflight.Finding, others []Failure) {
	var denied [][]string
	for _, failure := range failures {
		if failure.Policy == "" {
			others = append(others, failure)
			continue
		}
		f := placeDenial(cluster, failure)
		i := slices.Index(findings, f)
		if i < 0 {
			i = len(findings)
			findings = append(findings, f)
			denied = append(denied, nil)
		}
		denied[i] = append(denied[i], failure.ResourceName)
	}
	for i, names := range denied {
		findings[i].Summary = ListOf(names) + ": " + findings[i].Summary
	}
	return findings, others
}

func placeDenial(c resources.Cluster, failure Failure) preflight.Finding {
	f := preflight.Finding{Check: preflight.CheckTemplate, Severity: preflight.Error, Key: failure.Key, Summary: failure.Message, Remedy: failure.Remedy}
	if f.Key == "azure_tags" || f.Key == "location" {
		return f
	}
	name, _, _ := strings.Cut(failure.ResourceName, "/")
	for _, suffix := range []string{arm.InterfaceSuffix, arm.PublicIPSuffix, arm.SecurityGroupSuffix} {
		name = strings.TrimSuffix(name, suffix)
	}
	f.Machine = name
	machine := slices.IndexFunc(c.Machines, func(m resources.Machine) bool { return m.Name == name || slices.Contains(m.HostNames(), name) })
	switch {
	case machine >= 0:
		f.Machine = c.Machines[machine].Name
	case slices.ContainsFunc(c.StorageAccounts, func(a resources.StorageAccount) bool { return a.Name == name }):
	case f.Key == "nat_gateway", c.Network != nil && c.Network.Name == name:
		f.Machine = ""
		f.Key = "subnets" // the network's block is found by a key that it always has
	case f.Key != "arm": // such as a workspace's own storage, or a gateway's address
		f.Key = ""
		f.Remedy = PolicyRemedy
	}
	return f
}
