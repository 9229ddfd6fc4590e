package tag

import (
	"strconv"
	"strings"

	"azrig/internal/list"
	"azrig/resources/azure"
)

// maxStepTags leaves room for the tags of users and of their policies.
const maxStepTags = 10

func stepsTag(i int) string { return stepsTagPrefix + strconv.Itoa(i+1) }

// ContentsOf reads what [PutContents] wrote.
func ContentsOf(tags Set) azure.Contents {
	c := azure.Contents{Recipe: tags.Get(recipeTag), Kernel: tags.Get(kernelTag), Driver: tags.Get(driverTag)}
	c.Secrets = tags.Get(Secrets)
	c.Baseline = tags.Get(Baseline)
	for i := range maxStepTags {
		for word := range strings.FieldsSeq(tags.Get(stepsTag(i))) {
			if name, hash, ok := strings.Cut(word, "="); ok {
				c.Steps = append(c.Steps, azure.StepHash{Name: name, Hash: hash})
			} else {
				c.MoreSteps, _ = strconv.Atoi(word) // anything else counts none
			}
		}
	}
	return c
}

// PutContents replaces the contents in a set of tags. The steps get what room is left.
func PutContents(tags Set, c azure.Contents) {
	tags.Put(recipeTag, c.Recipe)
	tags.Put(Secrets, c.Secrets)
	tags.Put(kernelTag, c.Kernel)
	tags.Put(driverTag, c.Driver)
	for i := range maxStepTags {
		tags.Put(stepsTag(i), "")
	}
	room := min(maxStepTags, Max-len(tags))
	for kept := len(c.Steps); kept >= 0; kept-- {
		words := list.Map(c.Steps[:kept], func(s azure.StepHash) string { return s.Name + "=" + s.Hash })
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
		if last := len(values) - 1; last >= 0 && len(values[last])+1+len(word) <= azure.MaxTagValue {
			values[last] += " " + word
		} else {
			values = append(values, word)
		}
	}
	return values
}
