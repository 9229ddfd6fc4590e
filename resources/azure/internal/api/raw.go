package api

import (
	"context"
	"net/http"
	"path"
	"strings"

	sdkarm "github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"azrig/resources/internal/arm"
	"azrig/resources/internal/armjson"
)

// Raw reads resources whole, at the API version that they are written
// with. The SDK's types would lose the properties that they do not know.
type Raw struct{ client *sdkarm.Client }

// send decodes the reply into answer. A nil question is no body.
func (d Raw) send(ctx context.Context, method, url string, question, answer any) error {
	request, err := runtime.NewRequest(ctx, method, url)
	if err == nil && question != nil {
		err = runtime.MarshalAsJSON(request, question)
	}
	if err != nil {
		return err
	}
	reply, err := d.client.Pipeline().Do(request) //nolint:bodyclose // the SDK has read and closed it
	if err != nil {
		return err
	}
	if reply.StatusCode != http.StatusOK {
		return runtime.NewResponseError(reply)
	}
	return runtime.UnmarshalAsJSON(reply, answer)
}

func (d Raw) url(id, version string) string {
	return runtime.JoinPaths(d.client.Endpoint(), id) + "?api-version=" + version
}

// Get returns nil for what does not exist.
func (d Raw) Get(ctx context.Context, id, version string) (body armjson.Object, err error) {
	err = d.send(ctx, http.MethodGet, d.url(id, version), nil, &body)
	if HasStatus(err, http.StatusNotFound) {
		return nil, nil
	}
	return body, err
}

// List returns every page of a collection. Only a missing parent makes it empty.
func (d Raw) List(ctx context.Context, collection, version string) ([]armjson.Object, error) {
	return ListAs[armjson.Object](ctx, d, collection, version)
}

// ListAs is [Raw.List] for items of a type that has only the members which the caller reads.
func ListAs[Item any](ctx context.Context, d Raw, collection, version string) ([]Item, error) {
	var all []Item
	first := d.url(collection, version)
	for url := first; url != ""; {
		var page struct {
			Value    []Item
			NextLink string
		}
		err := d.send(ctx, http.MethodGet, url, nil, &page)
		if url == first && IsNotFound(err) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		all = append(all, page.Value...)
		url = page.NextLink
	}
	return all, nil
}

// Post asks a question that changes nothing, and decodes the reply into answer.
func (d Raw) Post(ctx context.Context, action, version string, question, answer any) error {
	return d.send(ctx, http.MethodPost, d.url(action, version), question, answer)
}

// ReadByID returns a resource of any subscription, or nil if it does not exist.
func (c *Client) ReadByID(ctx context.Context, id string) (armjson.Object, error) {
	resource, err := c.Raw.Get(ctx, id, arm.APIVersion(TypeAt(id)))
	return resource, Explain(err, TypeAt(id), path.Base(id))
}

// ReadProperties returns a resource's properties, or nil if it does not exist.
func ReadProperties[T any](ctx context.Context, c *Client, group, resourceType, name string) (*T, error) {
	answer, err := c.Resources.GetByID(ctx, strings.TrimPrefix(c.ResourceID(group, resourceType, name), "/"), arm.APIVersion(resourceType), nil)
	if err != nil {
		return nil, Explain(UnlessAbsent(err), resourceType, name)
	}
	properties, err := Convert[T](answer.Properties)
	return properties, Explain(err, resourceType, name)
}

// ListOfType returns the subscription's resources of one type.
func (c *Client) ListOfType(ctx context.Context, resourceType string) ([]*armresources.GenericResourceExpanded, error) {
	pager := c.Resources.NewListPager(&armresources.ClientListOptions{Filter: new("resourceType eq '" + resourceType + "'")})
	return Collect(ctx, pager, func(p armresources.ClientListResponse) []*armresources.GenericResourceExpanded { return p.Value })
}
