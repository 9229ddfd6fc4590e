package tag

import (
	"strconv"
	"strings"

	"azrig/internal/list"
)

// maxStepTags leaves room for the tags of users and of their policies.
const maxStepTags = 10

// Contents says what a VM held when it was deprovisioned, and so what its
// image holds. It is kept in the tags of both.
type Contents struct {
	// Recipe is a hash of all that it was built from.
	Recipe string
	// Secrets is a keyed digest of the secrets that its steps were given.
	Secrets string
	// Baseline is what it is taken to hold, if its Recipe is of the first format.
	Baseline string
	// Kernel is a release, and Driver lists modules with their versions.
	Kernel, Driver string
	// Steps holds the first steps, in order, and MoreSteps counts those for
	// which the tags had no room.
	Steps     []StepHash
	MoreSteps int
}

// StepHash identifies one version of a step. Neither part has a space.
type StepHash struct{ Name, Hash string }

func stepsTag(i int) string { return stepsTagPrefix + strconv.Itoa(i+1) }

// ContentsOf reads what [Contents.PutIn] wrote.
func ContentsOf(tags Set) Contents {
	c := Contents{Recipe: tags.Get(recipeTag), Kernel: tags.Get(kernelTag), Driver: tags.Get(driverTag)}
	c.Secrets = tags.Get(Secrets)
	c.Baseline = tags.Get(Baseline)
	for i := range maxStepTags {
		for word := range strings.FieldsSeq(tags.Get(stepsTag(i))) {
			if name, hash, ok := strings.Cut(word, "="); ok {
				c.Steps = append(c.Steps, StepHash{name, hash})
			} else {
				c.MoreSteps, _ = strconv.Atoi(word) // anything else counts none
			}
		}
	}
	return c
}

// PutIn replaces the contents in a set of tags. The steps get what room is left.
func (c Contents) PutIn(tags Set) {
	tags.Put(recipeTag, c.Recipe)
	tags.Put(Secrets, c.Secrets)
	tags.Put(kernelTag, c.Kernel)
	tags.Put(driverTag, c.Driver)
	for i := range maxStepTags {
		tags.Put(stepsTag(i), "")
	}
	room := min(maxStepTags, Max-len(tags))
	for kept := len(c.Steps); kept >= 0; kept-- {
		words := list.Map(c.Steps[:kept], func(s StepHash) string { return s.Name + "=" + s.Hash })
		if more := c.MoreSteps + len(c.Steps) - kept; more > 0 {
			words = append(words, "+"+strconv.Itoa(more))
		}
		if values := PackWords(words); len(values) <= room {
			for i, v := range values {
				tags.Put(stepsTag(i), v)
			}
			return
		}
	}
}

// PackWords joins words into as few tag values as will hold them.
func PackWords(words []string) (values []string) {
	for _, word := range words {
		if last := len(values) - 1; last >= 0 && len(values[last])+1+len(word) <= maxTagValue {
			values[last] += " " + word
		} else {
			values = append(values, word)
		}
	}
	return values
}
