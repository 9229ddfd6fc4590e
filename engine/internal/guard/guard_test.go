package guard

import (
	"context"
	"io"
	"testing"

	"azrig/engine/config"
	"azrig/engine/internal/enginetest"
	"azrig/engine/internal/enginetest/trace"
	"azrig/engine/internal/hosts"
	"azrig/engine/internal/login"
	"azrig/internal/list"
	"azrig/resources/azure"
	"azrig/resources/preflight"
	"azrig/steps"
)

func newConfig(t *testing.T) *config.Config {
	t.Helper()
	const writes = `managed_identity = { role = "contributor" }`
	return enginetest.Config(t, "", enginetest.Machine("vm", "plain"), enginetest.Machine("vm", "reader", `managed_identity = { role = "reader" }`),
		enginetest.Machine("vm", "writer", writes), enginetest.Machine("vm", "captured", writes), enginetest.Machine("vm", "unwanted", writes),
		enginetest.Machine("vm", "keyless", writes, `password = "Long-enough-1234"`), enginetest.Machine("vm", "roleless", "managed_identity = true"))
}

func TestAnIdentityThatCannotBeGuardedIsRefused(t *testing.T) {
	cfg := newConfig(t)
	refused := func() []string {
		return list.Map(Judge(cfg, cfg.Cluster.Machines), func(f preflight.Finding) string { return f.Machine })
	}
	enginetest.Expect(t, refused(), "[keyless]")
	cfg.Format = config.JSON // with no jump host, azrig logs in nowhere
	enginetest.Expect(t, refused(), "[writer captured unwanted keyless]")
}

type site struct {
	trace.Log
	cluster *hosts.Cluster
	says    string
}

func (s *site) Cluster() *hosts.Cluster { return s.cluster }

func (s *site) Call(_ context.Context, h *hosts.Host, call login.Call) (string, error) {
	s.Notef("%s on %s", call.Words, h.Name)
	return s.says, nil
}

func TestTheGuardComesFirstOnHostsThatMayWrite(t *testing.T) {
	cfg := newConfig(t)
	var existing hosts.Snapshot
	for _, m := range cfg.Cluster.Machines {
		existing.Hosts = append(existing.Hosts, enginetest.VM(m.Name, m.Name, "10.0.0.4", ""))
	}
	s := &site{cluster: hosts.New(cfg, existing)}
	s.cluster.Find("captured").VM.Stage = azure.StageDeprovisioning
	shapes := Add([]steps.Step{{Name: "own"}}, s, func(h *hosts.Host) bool { return h.Name != "unwanted" }, nil, s.Sink())
	enginetest.Expect(t, []any{shapes[0].Name, shapes[0].Hosts, shapes[1].Name}, "[azrig.identity [writer] own]")
	s.Expect(t, "warning: Any user of keyless can change Azure as the managed identity")

	for says, want := range map[string]string{"": "[passed true]", "added the rule\n": "[passed false]", "stood in": "[" + string(steps.NotRehearsed) + " true]"} {
		s.says = says
		judgement, err := shapes[0].Action(t.Context(), "writer", io.Discard)
		enginetest.Must(t, err)
		enginetest.Expect(t, []any{judgement.Outcome, judgement.Earlier}, want)
		s.Expect(t, "[guard_identity ops] on writer")
	}
}
