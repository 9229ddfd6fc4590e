package rehearsal_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"azrig/resources"
	"azrig/resources/azure/sdk"
	"azrig/resources/rehearsal"
)

// onNodeVariable has the test binary, which every node has, act as the head node.
const onNodeVariable = "AZRIG_TEST_ON_NODE"

func asHead(action string) string {
	return "sudo " + onNodeVariable + "=" + action + " /.rehearsal/azrig-node"
}

func headOnly(role resources.Role) resources.Cluster {
	c := cluster()
	if c.Machines = c.Machines[:1]; role != "" {
		c.Machines[0].Identity = &resources.Identity{Role: role}
	}
	return c
}

// actOnNode makes a VM, reads its SSH server's greeting and deletes it, or less.
func actOnNode(action string) (string, error) {
	access, err := rehearsal.FromNode()
	if err != nil {
		return "", err
	}
	options := sdk.Options{Subscription: access.Subscription, Token: access.Token, Transport: access}
	if action == "workstation-token" {
		options.Token = new(rehearsal.Cloud).Token
	}
	client, err := sdk.NewClient(options)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 90*time.Second)
	defer cancel()
	c := headOnly(resources.Contributor)
	if action != "grow" {
		inventory, err := client.Inventory(ctx, c)
		return fmt.Sprint(len(inventory.Hosts), " hosts"), err
	}
	c.Machines = append(c.Machines, resources.Machine{Kind: resources.VM, Name: "worker", Count: 1, Size: "Standard_D4s_v3", Image: c.Machines[0].Image, Subnet: "s"})
	if err := client.Deploy(ctx, c, publicKey(), nil); err != nil {
		return "", err
	}
	worker, err := client.FindVM(ctx, c, "worker")
	if err != nil {
		return "", err
	}
	log, err := client.BootLog(ctx, worker)
	if err != nil {
		return "", err
	}
	conn, err := net.DialTimeout("tcp", worker.PrivateIP+":22", 10*time.Second)
	if err != nil {
		return "", err
	}
	greeting := make([]byte, len("SSH-2.0"))
	_, err = conn.Read(greeting)
	seen := fmt.Sprintf("%s, keys: %t, systemd: %t", greeting, strings.Contains(log, "SSH HOST KEY"), strings.Contains(log, "Reached target"))
	return seen, errors.Join(err, conn.Close(), client.DeleteVM(ctx, c, "worker", nil))
}

func mainOnNode(action string) {
	seen, err := actOnNode(action)
	if err != nil {
		seen = err.Error()
	}
	fmt.Fprintln(os.Stdout, seen)
	os.Exit(0)
}

func TestAHeadNodeCreatesAndDeletesAVM(t *testing.T) {
	for _, full := range []bool{false, true} {
		t.Run(fmt.Sprint("full=", full), func(t *testing.T) {
			o := rehearsal.Options{}
			if full {
				o.Rootfs = testRoot(t)
			}
			o.Home = newHome(t)
			w, c := openWith(t, o), headOnly(resources.Contributor)
			head := w.enter(w.build(c)[0])
			w.must(w.cloud.Close()) // no command is running outside
			w.expect(head, asHead("grow"), fmt.Sprint("SSH-2.0, keys: true, systemd: ", full))
			w.expect(head, asHead("list"), "1 hosts")
		})
	}
}

func TestANodeHasOnlyItsMachinesRights(t *testing.T) {
	if _, err := rehearsal.FromNode(); !errors.Is(err, rehearsal.ErrNotOnNode) {
		t.Errorf("outside a node: %v", err)
	}
	w := open(t, newHome(t))
	head := w.enter(w.build(headOnly(""))[0])
	w.expect(head, asHead("list"), "this rehearsal node's machine has no managed identity")

	w.build(headOnly(resources.Reader)) // the connection lasts, so the node was not restarted
	w.expect(head, asHead("list"), "1 hosts")
	for command, want := range map[string]string{
		asHead("grow"):                              "AuthorizationFailed",
		asHead("workstation-token"):                 "InvalidAuthenticationToken",
		strings.TrimPrefix(asHead("list"), "sudo "): "1 hosts",
	} {
		w.expect(head, fmt.Sprintf("said=$(%s); grep -om1 '%s' <<<$said || echo $said", command, want), want)
	}
}
