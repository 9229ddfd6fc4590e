package compute

import (
	"errors"
	"io/fs"
	"net/http"
	"strings"

	"azrig/resources/rehearsal/internal/arm"
	"azrig/resources/rehearsal/internal/document"
	"azrig/resources/rehearsal/internal/provider"
)

const (
	// BootLogHost has a name that no storage account can have.
	BootLogHost   = "azrig-rehearsal.blob.core.windows.net"
	bootLogSuffix = ".serialconsole.log"
)

func bootLogSignature(id string) string { return arm.GUID("boot log", id) }

func getBootDiagnostics(s *provider.View, q *arm.Request) (arm.Reply, error) {
	_, m, err := machineAt(s.State, q.Subject())
	if err != nil {
		return arm.Reply{}, err
	}
	if !m.BootDiagnostics {
		return arm.Reply{}, arm.NotAllowed("Boot diagnostics is not enabled for VM '%s'.", m.ResourceName())
	}
	return arm.OK(document.Object{
		"serialConsoleLogBlobUri": "https://" + BootLogHost + "/bootdiagnostics/" + m.ID + bootLogSuffix + "?sr=b&sp=r&sig=" + bootLogSignature(m.ID),
	}), nil
}

func blobError(status int, code string) arm.Reply {
	return arm.Reply{Status: status, Header: http.Header{"X-Ms-Error-Code": {code}, "Content-Type": {"application/xml"}},
		Body: []byte(`<?xml version="1.0" encoding="utf-8"?><Error><Code>` + code + `</Code></Error>`)}
}

// ServeBootLog is the blob service. Its link is its credential, so a request
// that brings ARM's token along is refused.
func ServeBootLog(backend provider.Backend, r *http.Request) (arm.Reply, error) {
	id := strings.TrimSuffix(arm.LastSegment(r.URL.Path), bootLogSuffix)
	if r.Method != http.MethodGet || r.URL.Query().Get("sig") != bootLogSignature(id) || r.Header.Get("Authorization") != "" {
		return blobError(http.StatusForbidden, "AuthenticationFailed"), nil
	}
	s, err := backend.View()
	if err != nil {
		return arm.Reply{}, err
	}
	m := s.Machines[id]
	if m == nil || m.Image.Windows || m.Status == arm.Creating || m.Status == arm.Failed {
		return blobError(http.StatusNotFound, "BlobNotFound"), nil
	}
	if err := backend.Wake(r.Context(), m); err != nil {
		return arm.Reply{}, err
	}
	log, err := backend.Console(id)
	if errors.Is(err, fs.ErrNotExist) { // it has just been evicted
		return blobError(http.StatusNotFound, "BlobNotFound"), nil
	}
	return arm.Reply{Status: http.StatusOK, Header: http.Header{"Content-Type": {"text/plain"}}, Body: []byte(log)}, err
}
