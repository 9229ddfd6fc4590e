package autoscale

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"azrig/engine/config"
	"azrig/engine/internal/enginetest"
	"azrig/engine/internal/enginetest/trace"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/internal/list"
	"azrig/resources"
	"azrig/resources/azure"
	"azrig/resources/preflight"
)

// headNode is the head node and its subscription. It answers each function with what says has.
type headNode struct {
	trace.Log
	cluster *hosts.Cluster
	says    map[string]string
}

func (*headNode) Subscription() string      { return "s" }
func (*headNode) CloudName() string         { return "AzureCloud" }
func (h *headNode) Cluster() *hosts.Cluster { return h.cluster }

func (*headNode) ResolveOnDemandImages(context.Context, resources.Cluster) (map[string]resources.Image, error) {
	return map[string]resources.Image{}, nil
}

func (*headNode) Lookup(_ context.Context, _ resources.Cluster, l resources.Lookup) (string, error) {
	return l.String(), nil
}

func (h *headNode) Call(_ context.Context, _ *hosts.Host, call login.Call) (string, error) {
	var files []string
	if call.Words[0] == "take_config" {
		archive := tar.NewReader(call.Input)
		for header, err := archive.Next(); err == nil; header, err = archive.Next() {
			files = append(files, header.Name)
		}
	}
	h.Notef("%s secret=%t %s", call.Words[0], call.Secret, files)
	return h.says[call.Words[0]], nil
}

// program writes the header of a program for a processor, and returns its path and checksum.
func program(t *testing.T, processor elf.Machine) (path, sum string) {
	t.Helper()
	var content bytes.Buffer
	header := elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Machine: uint16(processor), Version: 1}
	path = filepath.Join(t.TempDir(), "azrig")
	enginetest.Must(t, binary.Write(&content, binary.LittleEndian, header))
	enginetest.Must(t, os.WriteFile(path, content.Bytes(), 0o600))
	return path, fmt.Sprintf("%x", sha256.Sum256(content.Bytes()))
}

func TestTheHeadNodeIsSentOnlyAProgramThatItLacksAndCanRun(t *testing.T) {
	var s hosts.Snapshot
	s.Hosts = []azure.Host{enginetest.VM("head", "head", "10.0.0.4", "192.0.2.1")}
	node := &headNode{cluster: hosts.New(newConfig(t), s), says: map[string]string{"take_binary": "installed"}}
	arm, _ := program(t, elf.EM_AARCH64)
	_, err := PlanHead(node.cluster, arm, node)
	enginetest.ExpectError(t, err, "is not a build for Linux on amd64; name one with --node-binary")

	path, sum := program(t, elf.EM_X86_64)
	head, err := PlanHead(node.cluster, path, node)
	enginetest.Must(t, err)
	unchanged := func() bool {
		judgement, err := head.Step(node, node.Sink()).Action(t.Context(), "head", io.Discard)
		enginetest.Must(t, err)
		return judgement.Earlier
	}
	const sendConfig = "take_config secret=true [.azrig-head.json main.hcl]"
	enginetest.Expect(t, unchanged(), "false")
	node.Expect(t, "binary_sum", "take_binary", "take_images", sendConfig)
	node.says["binary_sum"] = sum + "  azrig\n"
	enginetest.Expect(t, unchanged(), "true")
	node.Expect(t, "binary_sum", "take_images", sendConfig)
}

func TestTheOperatorIsToldOfRolesThatTheHeadNodeLacks(t *testing.T) {
	enginetest.Expect(t, AccessNotes(newConfig(t)), "[]")
	cfg := newConfig(t, enginetest.Step("licence", "burst", `args = [secret("vault", "token")]`), enginetest.Step("other", "head", `args = [secret("unused", "token")]`))
	cfg.Partitions[0].Image = resources.Image{Group: "images", Name: "node"}
	const start = "[To make the nodes of burst, the identity of head needs roles that you assign: Key Vault Secrets User on the vault vault"
	enginetest.Expect(t, AccessNotes(cfg), start+"; Reader on the group images.]")
	cfg.Cluster.Machines[0].Identity.Scope = resources.SubscriptionScope
	enginetest.Expect(t, AccessNotes(cfg), start+".]")
	enginetest.Expect(t, []string{HeadMachine(cfg), HeadMachine(enginetest.Config(t, "", enginetest.Machine("vm", "head")))}, "[head ]")
}

func TestANewHeadNodeThatWouldLackARoleIsRefused(t *testing.T) {
	var s hosts.Snapshot
	refused := func(cfg *config.Config) []string {
		return list.Map(JudgeAccess(cfg, s), func(f preflight.Finding) string { return f.Summary })
	}
	vault := newConfig(t, enginetest.Step("licence", "burst", `args = [secret("vault", "token")]`))
	account := newConfig(t, enginetest.Step("data", "burst", `args = [storage_key("store")]`))
	const start = "[the identity of head could not make the nodes of burst, for want of: "
	enginetest.Expect(t, refused(newConfig(t)), "[]")
	enginetest.Expect(t, refused(account), start+"Contributor on store, unless it is in the cluster's group]")
	s.GroupExists = true
	enginetest.Expect(t, refused(account), "[]")
	enginetest.Expect(t, refused(vault), start+"Key Vault Secrets User on the vault vault]")
	s.Hosts = []azure.Host{enginetest.VM("head", "head", "10.0.0.4", "192.0.2.1")}
	enginetest.Expect(t, refused(vault), "[]")
}

func TestAccessIsCheckedForWhatLiesBeyondTheGroup(t *testing.T) {
	s, _ := newScaler(t, enginetest.Step("licence", "burst", `args = [secret("vault", "token")]`))
	enginetest.Expect(t, []string{doubtfulNodes(newConfig(t)), doubtfulNodes(s.Config)}, "[ burst-0001]")
	enginetest.Expect(t, s.CheckResume(t.Context(), "burst-[0002-0003]"), "this identity cannot make the nodes of burst: burst-0002 needs [secret.vault.token]")
}

func TestAHeadNodeWithAPreparedIdentityIsLeftToPreflightAndToldItsClientID(t *testing.T) {
	cfg := newConfig(t, enginetest.Step("licence", "burst", `args = [secret("vault", "token")]`))
	cfg.Cluster.Machines[0].Identity = &resources.Identity{ID: "prepared"}
	enginetest.Expect(t, JudgeAccess(cfg, hosts.Snapshot{}), "[]")
	clientID, err := (&Head{cloud: &headNode{}}).clientID(t.Context(), cfg)
	enginetest.Must(t, err)
	enginetest.Expect(t, clientID, "clientid.prepared")
}
