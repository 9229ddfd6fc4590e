package vms

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	sdkarm "github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"

	"azrig/resources/azure"
	"azrig/resources/azure/internal/api"
	"azrig/resources/internal/arm"
)

const maxBootLog = 64 << 20

// BootLog returns what a host has written to its serial console. It is empty
// until Azure first saves it. If asking again is pointless, the error wraps [azure.ErrNoBootLog].
func (c *Client) BootLog(ctx context.Context, h azure.Host) (string, error) {
	if h.Node != nil {
		return "", fmt.Errorf("%w for a pool's nodes", azure.ErrNoBootLog)
	}
	link, err := c.bootLogLink(ctx, h)
	if api.HasStatus(err, http.StatusBadRequest, http.StatusForbidden, http.StatusConflict) {
		return "", fmt.Errorf("%w: %w", azure.ErrNoBootLog, api.Explain(err, arm.TypeVM, h.Name))
	}
	if err != nil {
		return "", api.Explain(err, arm.TypeVM, h.Name)
	}
	if link == "" {
		return "", fmt.Errorf("%w for %s", azure.ErrNoBootLog, h.Name)
	}
	log, err := c.download(ctx, link)
	if withLink, ok := errors.AsType[*url.Error](err); ok {
		err = withLink.Err // the link is signed
	}
	if err != nil {
		return "", fmt.Errorf("downloading the boot log of %s: %w", h.Name, err)
	}
	return log, nil
}

func (c *Client) bootLogLink(ctx context.Context, h azure.Host) (string, error) {
	id, err := sdkarm.ParseResourceID(h.ResourceID)
	if err != nil {
		return "", err
	}
	if strings.EqualFold(id.ResourceType.String(), arm.TypeVM) {
		answer, err := c.API.VMs.RetrieveBootDiagnosticsData(ctx, id.ResourceGroupName, id.Name, nil)
		return api.Value(answer.SerialConsoleLogBlobURI), err
	}
	answer, err := c.API.Instances.RetrieveBootDiagnosticsData(ctx, id.ResourceGroupName, id.Parent.Name, id.Name, nil)
	return api.Value(answer.SerialConsoleLogBlobURI), err
}

// download follows a signed link, and so sends no token.
func (c *Client) download(ctx context.Context, link string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, api.RequestTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, link, nil)
	if err != nil {
		return "", err
	}
	resp, err := c.API.HTTP.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
		log, err := io.ReadAll(io.LimitReader(resp.Body, maxBootLog))
		return string(log), err
	case http.StatusNotFound:
		return "", nil
	case http.StatusForbidden:
		return "", fmt.Errorf("%w: its storage account refuses this machine", azure.ErrNoBootLog)
	}
	return "", fmt.Errorf("storage answered %d", resp.StatusCode)
}
