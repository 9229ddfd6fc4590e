package sdk

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"
	"golang.org/x/crypto/ssh"

	"azrig/internal/testenv"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/rehearsal"
)

func TestMain(m *testing.M) {
	rehearsal.Main()
	testenv.HoldToSchemas()
	code := m.Run()
	if unused := unusedRecordings(); code == 0 && len(unused) > 0 {
		fmt.Fprintln(os.Stderr, "FAIL: no test serves these recordings:", unused)
		code = 1
	}
	os.Exit(code)
}

// rehearsed is a client of the local cloud, which unlike the stub judges what it is sent.
type rehearsed struct {
	*Client
	local            *rehearsal.Cloud
	t                testing.TB
	ctx              context.Context
	key              string
	home             string
	requests, writes []string
}

var probe = sync.OnceValue(rehearsal.Probe)

func rehearse(t testing.TB) *rehearsed {
	testenv.Slow(t)
	if err := probe(); err != nil {
		testenv.Lacking(t, err.Error())
	}
	public, _, err := ed25519.GenerateKey(nil)
	must(t, err)
	key, err := ssh.NewPublicKey(public)
	must(t, err)
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	r := &rehearsed{t: t, ctx: ctx, home: t.TempDir(), key: strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))}
	r.reopen()
	t.Cleanup(func() {
		defer cancel()
		r.reopen()
		err := r.local.Reset(ctx) // stops the nodes
		must(t, r.local.Close())
		must(t, err)
	})
	return r
}

// reopen starts another command on the same cloud.
func (r *rehearsed) reopen(faults ...string) {
	if r.local != nil {
		must(r.t, r.local.Close())
	}
	var err error
	r.local, err = rehearsal.Open(rehearsal.Options{Home: r.home, Group: "rg", Faults: faults})
	must(r.t, err)
	r.Client, err = NewClient(Options{Subscription: rehearsal.Subscription, Cloud: "public", Transport: r.local, Token: r.local.Token, Debug: func(line string) {
		if r.requests = append(r.requests, line); !strings.HasPrefix(line, "GET ") {
			r.writes = append(r.writes, line)
		}
	}})
	must(r.t, err)
}

// build deploys twice, which must write only once, and returns the running hosts.
func (r *rehearsed) build(c resources.Cluster) []azure.Host {
	r.t.Helper()
	for range 2 {
		r.writes = nil
		must(r.t, r.Deploy(r.ctx, c, r.key, nil))
	}
	equal(r.t, nil, r.writes)
	inventory, err := r.Inventory(r.ctx, c)
	must(r.t, err)
	for _, h := range inventory.Hosts {
		if h.State != azure.Running || h.PrivateIP == "" || h.VMID == "" {
			r.t.Errorf("not ready: %+v", h)
		}
		takesKey := slices.ContainsFunc(c.Machines, func(m resources.Machine) bool { return m.Name == h.Machine && m.TakesKey() })
		equal(r.t, takesKey, slices.Equal([]string{r.key}, h.PublicKeys))
	}
	return inventory.Hosts
}

func TestImageAndClusterInTheLocalCloud(t *testing.T) {
	t.Parallel()
	for name, target := range map[string]resources.Capture{"managed": managedTarget(), "gallery": galleryTarget()} {
		t.Run(name, func(t *testing.T) {
			r := rehearse(t)
			c := bootingFrom(resources.Image{Publisher: "almalinux", Offer: "almalinux-hpc", SKU: "9-hpc-gen2", Version: "latest"})
			c.Machines = c.Machines[:1]
			_, err := r.AcceptTerms(r.ctx, c, azure.DeployOptions{})
			must(t, err)
			head := r.build(c)[0]
			log, err := r.BootLog(r.ctx, head)
			must(t, err)
			says(t, log+head.FQDN, "BEGIN SSH HOST KEY KEYS", "azrig-")

			must(t, r.Images.SetStage(r.ctx, head, azure.StageDeprovisioned))
			image, err := r.Images.Capture(r.ctx, c, head, target, "r1", nil)
			must(t, err)
			equal(t, "V2", image.HyperVGeneration)
			must(t, r.DeleteVM(r.ctx, c, "head", nil))
			found, err := r.Images.Captured(r.ctx, target, "r1")
			must(t, err)
			equal(t, &image, found)

			equal(t, image.ID, r.lookUp(resources.Lookup{Kind: resources.ImageID, Group: target.Group, Name: target.Name}))

			c = bootingFrom(resources.Image{Group: target.Group, Name: target.Name})
			equal(t, 3, len(r.build(c)))
			c.Machines[1].Count, c.Tags = 3, map[string]string{"rewrites": "[everything]"}
			equal(t, "gpu000002", r.build(c)[3].Name)

			destroyed, err := r.Destroy(r.ctx, c, azure.DestroyOptions{}, nil)
			must(t, err)
			equal(t, true, destroyed.GroupDeleted)
		})
	}
}

func TestLocalCloudRefusesAGen1ImageOnAGen2Size(t *testing.T) {
	t.Parallel()
	r := rehearse(t)
	c := bootingFrom(resources.Image{Publisher: "OpenLogic", Offer: "CentOS", SKU: "7.7", Version: "latest"})
	says(t, failuresOf(t, r.Deploy(r.ctx, c, r.key, nil))[0].Error(), "virtualMachineScaleSets/gpu: BadRequest", "Gen2")
	c.Machines[1].Image.SKU = "7_7-gen2"
	equal(t, 3, len(r.build(c)))
}

// deleteGroup deletes the cluster's group as azhpc or the portal would.
func (r *rehearsed) deleteGroup() error {
	return api.Await(r.ctx, func(ctx context.Context) (*runtime.Poller[armresources.ResourceGroupsClientDeleteResponse], error) {
		return r.api.Groups.BeginDelete(ctx, "rg", nil)
	})
}
