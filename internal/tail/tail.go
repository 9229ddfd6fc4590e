// Package tail keeps the end of some output, for error messages.
package tail

import (
	"io"
	"os"
	"strings"
	"sync"
)

// kept is how many bytes from the end are looked at.
const kept = 4096

// Buffer is a writer that remembers only the end of what it is given. It is
// safe for concurrent use.
type Buffer struct {
	mu   sync.Mutex
	data []byte
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.data = append(b.data, p[max(0, len(p)-kept):]...)
	b.data = b.data[max(0, len(b.data)-kept):]
	return len(p), nil
}

// ReadFrom spares io.Copy its large buffer, of which each host would hold one.
func (b *Buffer) ReadFrom(in io.Reader) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{b}, in, make([]byte, 512))
}

// Lines returns up to n last lines that are not blank. Of a line that was
// redrawn with carriage returns, it returns what was drawn last.
func (b *Buffer) Lines(n int) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	var lines []string
	for line := range strings.Lines(string(b.data)) {
		line = strings.TrimRight(line, " \t\r\n")
		line = line[strings.LastIndexByte(line, '\r')+1:]
		if line != "" {
			lines = append(lines, strings.ToValidUTF8(line, "\uFFFD"))
		}
	}
	return lines[max(0, len(lines)-n):]
}

// Summary returns those [Buffer.Lines] as one, for a message. It is empty if there are none.
func (b *Buffer) Summary(n int) string { return strings.Join(b.Lines(n), "; ") }

// File returns up to n last lines of a file, and none if it cannot be read.
func File(path string, n int) []string {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	size := int64(max(kept, n*256))
	_, _ = file.Seek(-size, io.SeekEnd) // a shorter file is read whole
	data, _ := io.ReadAll(io.LimitReader(file, size))
	return (&Buffer{data: data}).Lines(n)
}
