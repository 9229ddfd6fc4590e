package testenv

import (
	"crypto/ed25519"
	cryptorand "crypto/rand"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"
)

// NewKey returns a private key such as an operator may bring. It is an Ed25519 key,
// with which a login costs a fraction of what it does with those that azrig makes.
func NewKey(t testing.TB) []byte {
	t.Helper()
	_, key, noKey := ed25519.GenerateKey(nil)
	block, noText := ssh.MarshalPrivateKey(key, "")
	if err := errors.Join(noKey, noText); err != nil {
		t.Fatal(err)
	}
	return pem.EncodeToMemory(block)
}

// QuickKeys spares this process the search for primes, which would be a quarter
// of all the work of the tests. The RSA keys that azrig then makes are valid and
// of the usual size, but ANYONE CAN GUESS THEM: it is only for a process that
// reaches nothing but a rehearsal. It is for TestMain.
func QuickKeys() {
	os.Setenv("GODEBUG", os.Getenv("GODEBUG")+",cryptocustomrand=1") // or crypto/rsa ignores its reader
	source := &primeSource{random: cryptorand.Reader, stride: rand.Uint32() | 1}
	source.position.Store(rand.Uint32())
	cryptorand.Reader = source
}

// primeBytes is the size of each factor of a key of 3072 bits.
const primeBytes = 192

// primeSource answers a read of that size with a prime, and any other at random.
type primeSource struct {
	random   io.Reader
	position atomic.Uint32
	// stride is odd, so that every prime is given before any is given again.
	stride uint32
}

func (s *primeSource) Read(p []byte) (int, error) {
	if len(p) != primeBytes {
		return s.random.Read(p)
	}
	i := s.position.Add(s.stride) % uint32(len(primeEnds))
	// Keys must have no text in common, or a search for one would find another.
	_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(p) // it cannot fail
	p[0] |= 0xc0
	binary.BigEndian.PutUint16(p[primeBytes-2:], primeEnds[i])
	return primeBytes, nil
}

// primeEnds has, at i, the last two bytes of a prime whose others come from the seed i.
var primeEnds = [128]uint16{
	3075, 293, 541, 343, 1321, 2563, 989, 1095, 991, 591, 117, 65, 1247, 1065, 2603, 1485,
	1347, 2367, 4525, 137, 57, 3113, 3355, 275, 415, 389, 475, 657, 881, 791, 133, 1765,
	1077, 523, 629, 593, 737, 307, 2113, 1277, 335, 3089, 1517, 599, 415, 175, 1459, 771,
	771, 1431, 133, 303, 865, 1549, 153, 269, 355, 313, 607, 583, 1079, 717, 697, 299,
	311, 619, 375, 1675, 213, 325, 73, 2803, 1549, 2705, 959, 725, 535, 49, 625, 189,
	1947, 1009, 907, 2949, 787, 1461, 255, 425, 679, 279, 2027, 71, 1175, 727, 1499, 1,
	261, 469, 3441, 1055, 2409, 85, 2317, 4241, 267, 27, 1277, 829, 1359, 837, 755, 371,
	105, 195, 473, 3817, 587, 1561, 91, 991, 3441, 837, 521, 661, 489, 1917, 1, 2753,
}
