package review

import (
	"errors"
	"net"
	"path/filepath"
	"testing"
)

func TestOnlyAJudgeThatAnswersPassesAWrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", path)
	if err != nil {
		t.Fatal(err)
	}
	go Serve(listener, func(w Write) error {
		if w.Body["size"] != "large" {
			return errors.New(w.Name + " is too small")
		}
		return nil
	})
	sound := Write{Name: "a", Body: map[string]any{"size": "large"}}
	if err := Socket(path).Check(sound); err != nil {
		t.Errorf("a sound write: %v", err)
	}
	if err := Socket(path).Check(Write{Name: "b"}); err == nil || err.Error() != "b is too small" {
		t.Errorf("an unsound write: %v", err)
	}
	listener.Close()
	if Socket(path).Check(sound) == nil {
		t.Error("a write passed without a judge")
	}
}
