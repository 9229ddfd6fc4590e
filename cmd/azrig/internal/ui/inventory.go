package ui

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"azrig/internal/pattern"
	"azrig/internal/shell"
)

var notInGroupName = pattern.New(`\W|^\d`)

// Inventory is a cluster as Ansible takes it.
type Inventory struct {
	hosts  []string
	groups map[string][]string
	// sshArguments are for every host.
	sshArguments string
}

// NewInventory makes a group of each tag, under a name that Ansible allows.
func NewInventory(hosts []string, tags map[string][]string, sshConfig string) Inventory {
	inventory := Inventory{hosts: hosts, groups: map[string][]string{}, sshArguments: shell.Join("-F", sshConfig)}
	for _, tag := range slices.Sorted(maps.Keys(tags)) {
		name := notInGroupName.ReplaceAllStringFunc(tag, func(found string) string { return "_" + strings.Trim(found, ".+-") })
		// Ansible has groups of these names itself, and warns of one that is named as a host is.
		for name == "all" || name == "ungrouped" || slices.Contains(hosts, name) || inventory.groups[name] != nil {
			name = "tag_" + name
		}
		inventory.groups[name] = append([]string{}, tags[tag]...)
	}
	return inventory
}

// WriteINI writes the form that Ansible reads from a file of any name.
func (i Inventory) WriteINI(out io.Writer) {
	for _, host := range i.hosts {
		fmt.Fprintln(out, host)
	}
	for _, name := range slices.Sorted(maps.Keys(i.groups)) {
		fmt.Fprintf(out, "\n[%s]\n", name)
		for _, host := range i.groups[name] {
			fmt.Fprintln(out, host)
		}
	}
	fmt.Fprintf(out, "\n[all:vars]\nansible_ssh_common_args=%s\n", i.sshArguments)
}

// WriteJSON writes the form that Ansible reads from a .json or .yml file, where
// any other field would be a group.
func (i Inventory) WriteJSON(out io.Writer) error {
	type group struct {
		Hosts    map[string]struct{} `json:"hosts"`
		Vars     map[string]string   `json:"vars,omitempty"`
		Children map[string]group    `json:"children,omitempty"`
	}
	of := func(hosts []string) group {
		g := group{Hosts: map[string]struct{}{}, Children: map[string]group{}}
		for _, host := range hosts {
			g.Hosts[host] = struct{}{}
		}
		return g
	}
	all := of(i.hosts)
	all.Vars = map[string]string{"ansible_ssh_common_args": i.sshArguments}
	for name, hosts := range i.groups {
		all.Children[name] = of(hosts)
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(Field("all", all))
}
