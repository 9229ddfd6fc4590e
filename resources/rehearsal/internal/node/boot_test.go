//go:build linux

package node

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"testing"

	"golang.org/x/sync/errgroup"

	"azrig/internal/testenv"
	"azrig/resources/rehearsal/internal/node/spec"
)

// BenchmarkBoot times new nodes, started at once, until all of them are booted.
func BenchmarkBoot(b *testing.B) { benchmarkBoot(b, "", 1, 50, 200) }

// BenchmarkFull is BenchmarkBoot for full nodes, whose root is already imported.
func BenchmarkFull(b *testing.B) { benchmarkBoot(b, testRoot(b), 1, 10, 50) }

func benchmarkBoot(b *testing.B, root string, counts ...int) {
	if err := probed(); err != nil {
		testenv.Lacking(b, err.Error())
	}
	for _, count := range counts {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			pool, err := Open(b.TempDir())
			if err == nil && root != "" {
				err = pool.Import(b.Context(), root, false)
			}
			each := func(action func(context.Context, spec.Spec) error) error {
				var group errgroup.Group
				for i := range count {
					name := fmt.Sprint("n", i)
					s := spec.Spec{ID: name, Hostname: name, AdminUser: admin, Address: netip.AddrFrom4([4]byte{10, 0, byte(i), 4}), Hardware: eightH100s(), Rootfs: root}
					group.Go(func() error { return action(b.Context(), s) })
				}
				return group.Wait()
			}
			for err == nil && b.Loop() {
				err = each(pool.Start)
				b.StopTimer()
				err = errors.Join(err, each(func(ctx context.Context, s spec.Spec) error { return pool.Delete(ctx, s.ID) }))
				b.StartTimer()
			}
			if err = errors.Join(err, pool.Close()); err != nil {
				b.Fatal(err)
			}
		})
	}
}
