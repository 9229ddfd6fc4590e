package event

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"azrig/engine/config"
	"azrig/engine/internal/enginetest"
	"azrig/engine/internal/failure"
	"azrig/internal/list"
	"azrig/resources/azure"
	"azrig/resources/preflight"
	"azrig/steps"
)

func recording() (*Sink, *[]Event) {
	var events []Event
	return &Sink{Receive: func(e Event) { events = append(events, e) }}, &events
}

func expectEvents(t *testing.T, got *[]Event, want ...Event) {
	t.Helper()
	if diff := cmp.Diff(want, *got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyAnErrorOrAStrictWarningRefusesABuild(t *testing.T) {
	for _, test := range []struct {
		severity, shownAs string
		strict            bool
	}{{"warning", "warning", false}, {"warning", "error", true}, {"info", "info", true}, {"error", "error", false}} {
		sink, events := recording()
		sink.Strict = test.strict
		err := sink.Announce([]DiagnosticEvent{{Severity: test.severity}, {Severity: Info}})
		expectEvents(t, events, DiagnosticEvent{Severity: test.shownAs}, DiagnosticEvent{Severity: Info})
		if errors.Is(err, failure.ErrRefused) != (test.shownAs == "error") {
			t.Errorf("%+v gave %v", test, err)
		}
	}
}

func TestResourcesThatFailAlikeAreFolded(t *testing.T) {
	full := func(name string) azure.Failure {
		return azure.Failure{ResourceType: "vm", ResourceName: name, Code: "AllocationFailed", Message: "full", Remedy: "try another zone"}
	}
	sink, events := recording()
	sink.Fail(&azure.DeployError{Failures: []azure.Failure{full("a"), {Code: "Conflict", Message: "busy"}, full("b")}})
	expectEvents(t, events, DiagnosticEvent{
		Severity: "error", Summary: "The deployment failed",
		Detail: "vm a, b: AllocationFailed: full\n  try another zone\ndeployment: Conflict: busy",
	})
}

func TestOnlyAStepThatWentWrongShowsItsLog(t *testing.T) {
	log := filepath.Join(t.TempDir(), "log")
	enginetest.Must(t, os.WriteFile(log, []byte("1\n2\n3\n4\n5\n6\n7\n8\n9\n"), 0o600))
	sink, events := recording()
	sink.CountHosts("one", 3)
	sink.Result(steps.Result{Step: "one", Outcome: steps.Passed, Log: log, Elapsed: 1500999 * time.Microsecond})
	sink.Result(steps.Result{Step: "one", Outcome: steps.Lost, Log: log})
	expectEvents(t, events,
		StepEvent{Step: "one", Hosts: 3, Outcome: steps.Passed, Log: log, Seconds: 1.5},
		StepEvent{Step: "one", Hosts: 3, Outcome: steps.Lost, Log: log, Tail: strings.Fields("2 3 4 5 6 7 8 9")})
}

func TestOutputIsPassedOnOnlyIfItIsWanted(t *testing.T) {
	sink, events := recording()
	sink.Output("one", "a", []byte("unwanted"))
	sink.WantOutput = true
	sink.Output("one", "a", []byte("wanted"))
	expectEvents(t, events, OutputEvent{Step: "one", Host: "a", Text: "wanted"})
}

func TestAResourcesFailureKeepsItsCause(t *testing.T) {
	sink, events := recording()
	sink.Progress(azure.Progress{Name: "gpu", State: "failed", Failure: &azure.Failure{Code: "c", Message: "m", Remedy: "r", Cause: azure.Quota}})
	expectEvents(t, events, ResourceEvent{Name: "gpu", State: "failed", Code: "c", Message: "m", Remedy: "r", Cause: "quota"})
}

func TestAFindingPointsAtItsKeyButANoteDoesNot(t *testing.T) {
	cfg := enginetest.Config(t, "", enginetest.Machine("vm", "head", "public_ip = true"))
	finding := preflight.Finding{Check: preflight.CheckLogin, Severity: preflight.Error, Machine: "head", Key: "size", Remedy: "échangez it"}
	note := finding
	note.Severity = preflight.Note
	events := Findings(cfg, []preflight.Finding{finding, note})
	enginetest.Expect(t, events[0].Range.Source, `size = "Standard_D2s_v5"`)
	enginetest.Expect(t, events[0].Detail, "Échangez it")
	if want := (DiagnosticEvent{Severity: Info, Detail: "Échangez it", Check: string(preflight.CheckLogin)}); events[1] != want {
		t.Errorf("the note is %+v", events[1])
	}
}

func TestTheJSONOfEventsKeepsItsTypesAndHidesTheSource(t *testing.T) {
	all := []Event{DiagnosticEvent{}, ResourceEvent{}, HostEvent{}, StepEvent{}, OutputEvent{}, CheckEvent{}, ImageEvent{}, SummaryEvent{}}
	enginetest.Expect(t, list.Map(all, Event.EventType), "[diagnostic resource host step output check image summary]")
	text, err := json.Marshal([]any{
		NewDiagnostic(config.Diagnostic{Severity: config.Error, Range: config.Range{Line: 2, Source: `password = "hush"`}}),
		NewResources(nil),
		NewImage(azure.Image{State: "Succeeded", Regions: []azure.Region{{Name: "eastus", Replicas: 2}}}),
	})
	enginetest.Must(t, err)
	enginetest.Expect(t, string(text), `[{"severity":"error","summary":"","line":2},[],`+
		`{"name":"","hyper_v_generation":"","id":"","resource_group":"","state":"succeeded","regions":[{"name":"eastus","replicas":2}],"promoted":true,"steps":[]}]`)
}
