package rehearsal_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"azrig/resources/azure"
	"azrig/resources/azure/sdk"
	"azrig/resources/rehearsal"
)

func TestNodesHaveTheClustersPortAndDomain(t *testing.T) {
	w, c := open(t, newHome(t)), cluster()
	c.SSHPort, c.Network.DNSDomain = 2222, "hpc.internal"
	hosts := w.build(c)
	head := w.login(w.cloud.Dial, hosts[0].PublicIP+":2222", w.bootLog(hosts[0]))
	for _, port := range []string{":2222", ":22"} {
		w.expect(w.login(head.DialContext, "gpu000001.hpc.internal"+port, w.bootLog(hosts[2])), "hostname", "gpu000001")
	}
	w.expect(head, "getent hosts gpu000000.hpc.internal | cut -d' ' -f1", hosts[1].PrivateIP)
	ctx, cancel := context.WithTimeout(w.ctx, 100*time.Millisecond)
	defer cancel()
	if _, err := w.cloud.Dial(ctx, "tcp", hosts[0].PublicIP+":22"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("port 22 from outside: %v", err)
	}
}

func TestOnlyDeallocationErasesTheTemporaryDisk(t *testing.T) {
	w, c := open(t, newHome(t)), cluster()
	c.Machines = c.Machines[:1]
	head := w.build(c)[0]
	w.expect(w.enter(head), "sudo mkdir /mnt/a && echo x | sudo tee /mnt/a/b /opt/b", "x")
	for _, test := range [][2]string{{"powerOff", "a x"}, {"deallocate", "x"}} {
		for _, action := range []string{test[0], "start"} {
			w.call("POST", "rg/providers/Microsoft.Compute/virtualMachines/head/"+action)
		}
		w.expect(w.enter(head), "echo $(ls /mnt) $(cat /opt/b)", test[1])
	}
}

func TestTheBootLogTellsOfAMissingSSHServer(t *testing.T) {
	w := open(t, newHome(t), "no-ssh=gpu000001")
	for _, h := range w.build(cluster()) {
		if log := w.bootLog(h); strings.Contains(log, "Failed to start ssh") != (h.Name == "gpu000001") {
			t.Errorf("%s: %s", h.Name, log)
		}
	}
}

func TestAThousandMachinesFitWithoutNodes(t *testing.T) {
	cloud, err := rehearsal.Open(rehearsal.Options{Home: t.TempDir(), Group: "rg", NoNodes: true})
	w := &workstation{T: t, ctx: t.Context(), cloud: cloud}
	w.must(err)
	defer func() { w.must(cloud.Close()) }()
	w.client, err = sdk.NewClient(sdk.Options{Subscription: rehearsal.Subscription, Token: cloud.Token, Transport: cloud})
	w.must(err)
	c := cluster()
	c.Machines[1].Count = 1000
	if hosts := w.build(c); len(hosts) != 1001 || hosts[1000].State != azure.Running {
		t.Errorf("got %d hosts, the last %+v", len(hosts), hosts[len(hosts)-1])
	}
}
