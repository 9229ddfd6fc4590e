// Package slowdigest tells whether a secret has changed, without keeping
// anything from which it is quick to guess. All of azrig's digests of secrets
// are made here. Which kind to use depends on who may read it: [Salted] where
// only root can, and a [Key]'s where others can too.
package slowdigest

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/argon2"
)

// known has each sum so far, since a build asks for the same one many times.
// Its lock is held while one is made, so that many hosts do not each take 19 MiB.
var known = struct {
	sync.Mutex
	sums map[input]string
}{sums: map[input]string{}}

type input struct {
	secret [sha256.Size]byte
	salt   string
}

// sum has the cost that OWASP gives as Argon2id's least. Changing it would make
// every secret look changed.
func sum(secret []byte, salt string) string {
	const passes, memoryKiB, threads, keyBytes = 2, 19 << 10, 1, 16
	known.Lock()
	defer known.Unlock()
	in := input{sha256.Sum256(secret), salt}
	if known.sums[in] == "" {
		known.sums[in] = hex.EncodeToString(argon2.IDKey(secret, []byte(salt), passes, memoryKiB, threads, keyBytes))
	}
	return known.sums[in]
}

// prefix returns what comes before a digest's sum.
func prefix(digest string) string {
	before, _, _ := strings.Cut(digest, ".")
	return before
}

// Salted makes the digests of one secret, as SALT.SUM. New ones share a salt,
// so that many hosts cost one computation. The zero value is ready for use.
type Salted struct {
	chosen sync.Once
	// salt is the one for new digests.
	salt string
}

// Of returns the secret's digest under the salt of another digest, if one is given.
func (s *Salted) Of(secret []byte, like string) string {
	s.chosen.Do(func() { s.salt = cmp.Or(prefix(like), rand.Text()) })
	salt := cmp.Or(prefix(like), s.salt)
	return salt + "." + sum(secret, salt)
}

// Key makes digests against which nobody can test a guess without it.
type Key [sha256.Size]byte

// NewKey returns the key for a long secret that cannot itself be guessed.
func NewKey(secret []byte) Key { return sha256.Sum256(secret) }

func (k Key) id() string {
	hash := sha256.Sum256(k[:])
	return hex.EncodeToString(hash[:4])
}

// Of returns the digest of a named secret, as ID.SUM, where ID stands for the key.
func (k Key) Of(name string, secret []byte) string {
	return k.id() + "." + sum(slices.Concat(k[:], secret), name)
}

// SameKey reports whether one [Key] made both digests, so that they can be compared.
func SameKey(a, b string) bool { return prefix(a) == prefix(b) }

// Checksum is for where others can read it and there is no key. It has only 24
// bits, so one wrong guess in 16 million passes, and as many edits are missed.
func Checksum(secret, salt string) string {
	const hexDigits = 6
	return sum([]byte(secret), salt)[:hexDigits]
}

// sharedPrefix starts what no [Key]'s id does.
const sharedPrefix = "shared-"

// Shared returns a [Checksum] with its salt, as shared-SALT.SUM, for readers who have
// no key in common. The salt stands for the owner.
func Shared(owner, name string, secret []byte) string {
	return SharedLike(sharedPrefix+NewKey([]byte(owner)).id(), name, secret)
}

// SharedLike is [Shared] under the salt of another digest.
func SharedLike(like, name string, secret []byte) string {
	return prefix(like) + "." + Checksum(string(secret), prefix(like)+name)
}

// IsShared reports whether a digest is one of those.
func IsShared(digest string) bool { return strings.HasPrefix(digest, sharedPrefix) }
