package relay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"azrig/steps/remote"
)

// fakeHost answers as hold.sh does. The parcels of these tests are empty.
type fakeHost struct {
	name string
	// cutOff has the hosts that nobody can fetch from.
	cutOff string
	story  *[]string
	bytes.Buffer
}

const emptySum = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

func (h *fakeHost) Start(context.Context, string, io.Writer) (remote.Stream, error) { return h, nil }
func (h *fakeHost) Disconnect()                                                     { *h.story = append(*h.story, "-"+h.name) }
func (h *fakeHost) Exited() bool                                                    { return true }

func (h *fakeHost) WriteString(source string) (int, error) {
	_, call, fetches := strings.Cut(source, fmt.Sprintf("fetch %d admin ", MinSize))
	switch {
	case !fetches:
		h.Buffer.WriteString("azrig-ready\n")
	case strings.Contains(h.cutOff, call[:1]):
		return len(source), nil
	}
	h.Buffer.WriteString("azrig-holds " + emptySum + " /parcel 20000\n")
	return len(source), nil
}

func TestWhoIsSentAParcel(t *testing.T) {
	for cutOff, want := range map[string]string{
		"":      "upload a b -b c -c d -d e -e release -a",
		"a":     "upload a -b upload b c -c d -d e -e release -a -b",
		"abcde": "upload a -b upload b -c upload c -d direct direct release -a -b -c",
	} {
		var story []string
		var depot Depot
		parcel := Parcel{Name: "p", Size: MinSize, Write: func(io.Writer) error {
			story = append(story, "upload")
			return nil
		}}
		for name := range strings.SplitSeq("abcde", "") {
			courier := &Courier{
				Depot: &depot, Name: name, User: "admin", Address: name, Notice: func(string) {},
				Connect: func() Conn { return &fakeHost{name: name, cutOff: cutOff, story: &story} },
			}
			delivered, err := courier.Deliver(t.Context(), parcel, func(string) error {
				story = append(story, name)
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
			if !delivered {
				story = append(story, "direct")
			}
		}
		story = append(story, "release")
		depot.Release("p")
		if got := strings.Join(story, " "); got != want {
			t.Errorf("with %q cut off: %s\nwant %s", cutOff, got, want)
		}
	}
}

func TestAnUploadOutlastsTheDeliveryThatBeganIt(t *testing.T) {
	var story []string
	var depot Depot
	first, giveUp := context.WithCancel(t.Context())
	gaveUp := make(chan struct{})
	parcel := Parcel{Name: "p", Size: MinSize, Write: func(io.Writer) error {
		giveUp()
		<-gaveUp
		story = append(story, "upload")
		return nil
	}}
	deliver := func(ctx context.Context, name string) (bool, error) {
		courier := &Courier{Depot: &depot, Name: name, User: "admin", Address: name, Connect: func() Conn { return &fakeHost{name: name, story: &story} }}
		return courier.Deliver(ctx, parcel, func(string) error { return nil })
	}
	if delivered, err := deliver(first, "a"); delivered || !errors.Is(err, context.Canceled) {
		t.Fatalf("the first delivery gave %v, %v", delivered, err)
	}
	close(gaveUp)
	if delivered, err := deliver(t.Context(), "b"); !delivered || err != nil {
		t.Fatalf("the second delivery gave %v, %v", delivered, err)
	}
	depot.Close()
	if got, want := strings.Join(story, " "), "upload -b -a"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// slowHost takes so long to answer, unless its connection is ended.
type slowHost struct {
	fakeHost
	takes time.Duration
	ended context.Context
	end   func()
}

func (h *slowHost) Disconnect() { h.end() }

func (h *slowHost) Start(context.Context, string, io.Writer) (remote.Stream, error) {
	select {
	case <-time.After(h.takes):
		return h, nil
	case <-h.ended.Done():
		time.Sleep(time.Second)
		return nil, io.EOF
	}
}

func TestNoDeliveryWaitsForAnUploadThatItDoesNotNeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var depot Depot
		ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
		defer interrupt()
		began := time.Now()
		// Each login takes the next of the times.
		deliver := func(name, cutOff string, takes ...time.Duration) string {
			courier := &Courier{Depot: &depot, Name: name, User: "admin", Address: name, Notice: func(string) {}}
			courier.Connect = func() Conn {
				host := &slowHost{fakeHost: fakeHost{cutOff: cutOff}, takes: takes[0]}
				host.ended, host.end = context.WithCancel(t.Context())
				takes = takes[1:]
				return host
			}
			parcel := Parcel{Name: "p", Size: MinSize, Write: func(io.Writer) error { return nil }}
			delivered, _ := courier.Deliver(ctx, parcel, func(string) error { return nil })
			return fmt.Sprint(name, " ", delivered, " ", time.Since(began))
		}
		ends := make(chan string, 4)
		ends <- deliver("a", "", 0)
		go func() { ends <- deliver("fetches", "", 10*time.Second) }()
		go func() { ends <- deliver("uploads", "a", time.Second, time.Hour) }()
		time.Sleep(2 * time.Second)
		ends <- deliver("waits", "")
		got := []string{<-ends, <-ends, <-ends, <-ends}
		slices.Sort(got)
		if want := []string{"a true 0s", "fetches true 10s", "uploads false 1m0s", "waits false 1m0s"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		depot.Close()
		if took := time.Since(began); took != 61*time.Second {
			t.Errorf("the depot closed after %s, and not with the end of the upload", took)
		}
	})
}
