package event

import (
	"strings"
	"time"

	"azrig/internal/list"
	"azrig/resources/azure"
)

// Image is a captured image. What its tags do not say is left out.
type Image struct {
	Name             string `json:"name"`
	HyperVGeneration string `json:"hyper_v_generation"`
	ID               string `json:"id"`
	Group            string `json:"resource_group"`
	Gallery          string `json:"gallery,omitempty"`
	Version          string `json:"version,omitempty"`
	// State is Azure's, such as succeeded, creating or failed.
	State   string        `json:"state"`
	Regions []ImageRegion `json:"regions"`
	// Subscription is empty for the one that the command works in.
	Subscription string `json:"subscription,omitempty"`
	// Promoted is false of a version that "latest" passes over, and Excluded says why:
	// untested, rolled-back or by-hand. Latest is told only in a list of images.
	Promoted  bool      `json:"promoted"`
	Excluded  string    `json:"excluded,omitempty"`
	Latest    bool      `json:"latest,omitempty"`
	EndOfLife time.Time `json:"end_of_life,omitzero"`

	Cluster   string `json:"cluster,omitempty"`
	SourceVM  string `json:"source_vm,omitempty"`
	BaseImage string `json:"base_image,omitempty"`
	Kernel    string `json:"kernel,omitempty"`
	Driver    string `json:"driver,omitempty"`
	Recipe    string `json:"recipe,omitempty"`
	// MoreSteps counts the steps after Steps, for which the tags had no room.
	Steps     []ImageStep `json:"steps"`
	MoreSteps int         `json:"more_steps,omitempty"`
}

// ImageRegion is a region where an image can be booted.
type ImageRegion struct {
	Name     string `json:"name"`
	Replicas int    `json:"replicas"`
}

// ImageStep is a step that ran on an image's VM.
type ImageStep struct {
	Name string `json:"name"`
	Hash string `json:"hash"`
}

// NewImage describes one of Azure's.
func NewImage(i azure.Image) Image {
	image := Image{
		Name: i.Name, HyperVGeneration: i.HyperVGeneration, ID: i.ID, Group: i.Group, Gallery: i.Gallery, Version: i.Version,
		State: strings.ToLower(i.State), Cluster: i.Cluster, SourceVM: i.VM, BaseImage: i.Base, Kernel: i.Kernel, Driver: i.Driver,
		Recipe: i.Recipe, MoreSteps: i.MoreSteps,
		Subscription: i.Subscription, Promoted: i.Exclusion == "", Excluded: string(i.Exclusion), Latest: i.Latest, EndOfLife: i.EndOfLife,
	}
	image.Regions = list.Map(i.Regions, func(region azure.Region) ImageRegion { return ImageRegion(region) })
	image.Steps = list.OrEmpty(list.Map(i.Steps, func(step azure.StepHash) ImageStep { return ImageStep(step) }))
	return image
}
