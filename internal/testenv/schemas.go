package testenv

import (
	"bufio"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"azrig/internal/review"
)

// Schemas returns the folder of Azure's schemas, or nothing without the reference data.
func Schemas() string {
	if root := os.Getenv("AZRIG_REFERENCE_DATA"); root != "" {
		return filepath.Join(root, "azure", "arm-schemas", "schemas")
	}
	return ""
}

// Reviewer returns the line of the environment with which a local cloud holds
// all that it is sent to [Schemas]. Without them, its value is empty.
func Reviewer() string { return review.Variable + "=" + reviewerSocket() }

// HoldToSchemas puts [Reviewer] into this process's own environment, unless a
// parent has. It is for TestMain, after rehearsal.Main.
func HoldToSchemas() {
	if os.Getenv(review.Variable) == "" {
		os.Setenv(review.Variable, reviewerSocket())
	}
}

var reviewerSocket = sync.OnceValue(func() string {
	if Schemas() == "" {
		return ""
	}
	socket, err := startReviewer()
	if err != nil {
		log.Fatalf("cannot start the reviewer of Azure's schemas: %v", err)
	}
	return socket
})

// startReviewer leaves its standard input open, so that it ends with this process.
func startReviewer() (string, error) {
	var complaint strings.Builder
	reviewer := exec.Command("go", "run", "azrig/internal/armschema/reviewer", Schemas())
	reviewer.Stderr = &complaint
	_, noInput := reviewer.StdinPipe()
	output, noOutput := reviewer.StdoutPipe()
	if err := errors.Join(noInput, noOutput, reviewer.Start()); err != nil {
		return "", err
	}
	socket, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		return "", fmt.Errorf("%w: %s", reviewer.Wait(), &complaint)
	}
	go func() { _ = reviewer.Wait() }() // which keeps the pipes from being collected
	return strings.TrimSpace(socket), nil
}
