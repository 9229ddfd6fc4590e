// Package test runs the azrig binary against hosts with real OpenSSH and sudo, and
// on azhpc's configs. Its tests need Linux, and most need root.
package test
