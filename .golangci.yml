version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - cyclop
    - depguard
    - errname
    - errorlint
    - forbidigo
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
  settings:
    cyclop:
      max-complexity: 15
    misspell:
      locale: UK
      ignore-rules: [exportfs, colors, customize, color, colored, generalize, generalized, generalizes, generalizing, specialized, authorize, authorized, unauthorized, authorization, license, canceled, center, artifact, initialize, analyze, catalog, dialing, dialed, dialer, marshaled, signaled, localize]
    forbidigo:
      forbid:
        - pattern: ^fmt\.Print.*$
          msg: only cmd prints, and through its streams
        - pattern: ^os\.(Exit|Stdin|Stdout|Stderr)$
          msg: only cmd prints, prompts or exits
        - pattern: ^azidentity\.NewDefaultAzureCredential$
          msg: it probes a metadata address
    depguard:
      rules:
        resources:
          files: ["${base-path}/resources/**"]
          deny:
            - {pkg: azrig/engine, desc: imports go from engine to resources}
            - {pkg: azrig/steps, desc: engine joins resources and steps}
        steps:
          files: ["${base-path}/steps/**"]
          deny:
            - {pkg: azrig/engine, desc: imports go from engine to steps}
            - {pkg: azrig/resources, desc: engine joins resources and steps}
        engine:
          files: ["${base-path}/engine/**", "!$test"]
          deny:
            - {pkg: azrig/resources/rehearsal, desc: cmd picks the cloud and injects it}
        leaves:
          files: ["${base-path}/scripts/*.go", "${base-path}/internal/**", "!$test"]
          deny:
            - {pkg: azrig/engine, desc: these serve the other folders}
            - {pkg: azrig/resources, desc: these serve the other folders}
            - {pkg: azrig/steps, desc: these serve the other folders}
        cloud-sdk:
          files:
            - "$all"
            - "!${base-path}/resources/azure/**"
            - "!$test"
          deny:
            - {pkg: github.com/Azure, desc: SDK calls belong in resources/azure}
        console:
          files:
            - "${base-path}/cmd/azrig/internal/ui/**"
            - "${base-path}/cmd/azrig/internal/project/**"
            - "${base-path}/cmd/azrig/internal/fanout/**"
            - "!$test"
          deny:
            - {pkg: azrig/cmd/azrig/internal/world, desc: only the commands know which world they act on}
            - {pkg: azrig/resources/rehearsal, desc: only the commands know which world they act on}
            - {pkg: github.com/spf13, desc: flags belong to the commands}
        world:
          files: ["${base-path}/cmd/azrig/internal/world/**"]
          deny:
            - {pkg: azrig/cmd/azrig/internal/ui, desc: world reports through the functions that it is given}
        subjects:
          files: ["${base-path}/engine/internal/**"]
          deny:
            - {pkg: azrig/engine$, desc: engine joins its subjects; declare a small interface instead}
            - {pkg: azrig/resources/azure/sdk, desc: declare the few calls that the subject needs instead}
        config:
          files: ["${base-path}/engine/config/**", "!$test"]
          deny:
            - {pkg: azrig/engine$, desc: imports go from engine to config}
            - {pkg: azrig/engine/internal, desc: imports go from engine to config}
            - {pkg: azrig/resources/azure, desc: a config is read with no network}
            - {pkg: azrig/steps/remote, desc: a config is read with no network}
            - {pkg: net/http, desc: a config is read with no network}
        local-cloud:
          files: ["${base-path}/resources/rehearsal/**", "!$test"]
          deny:
            - {pkg: azrig/resources/azure, desc: the local cloud follows Azure's documents and never our client}
            - {pkg: azrig/resources/preflight, desc: the local cloud follows Azure's documents and never our client}
        providers:
          files:
            - "${base-path}/resources/rehearsal/internal/arm/**"
            - "${base-path}/resources/rehearsal/internal/fault/**"
            - "${base-path}/resources/rehearsal/internal/hardware/**"
            - "${base-path}/resources/rehearsal/internal/provider/**"
            - "${base-path}/resources/rehearsal/internal/state/**"
            - "!$test"
          deny:
            - {pkg: azrig/resources/rehearsal/internal/controlplane, desc: providers reach the cloud through provider.Backend}
            - {pkg: azrig/resources/rehearsal/internal/store, desc: providers reach the cloud through provider.Backend}
            - {pkg: azrig/resources/rehearsal/internal/worker, desc: providers reach the cloud through provider.Backend}
            - {pkg: azrig/resources/rehearsal/internal/workstation, desc: providers reach the cloud through provider.Backend}
        pure:
          files:
            - "${base-path}/engine/config/*.go"
            - "${base-path}/engine/config/internal/azhpc/*.go"
            - "${base-path}/engine/config/internal/naming/*.go"
            - "${base-path}/engine/config/internal/piece/*.go"
            - "${base-path}/engine/config/internal/tree/*.go"
            - "${base-path}/engine/internal/declared/*.go"
            - "${base-path}/engine/internal/image/recipe/*.go"
            - "${base-path}/internal/list/*.go"
            - "${base-path}/engine/internal/scriptcheck/*.go"
            - "${base-path}/engine/internal/symptom/*.go"
            - "${base-path}/engine/internal/target/*.go"
            - "${base-path}/resources/*.go"
            - "${base-path}/resources/azure/*.go"
            - "${base-path}/resources/azure/internal/diff/*.go"
            - "${base-path}/resources/azure/internal/tag/*.go"
            - "${base-path}/resources/internal/**"
            - "${base-path}/resources/preflight/*.go"
            - "${base-path}/resources/rehearsal/internal/template/*.go"
            - "${base-path}/steps/health/**"
            - "${base-path}/steps/internal/journal/*.go"
            - "!$test"
          deny:
            - {pkg: os, desc: this package does no I/O}
            - {pkg: syscall, desc: this package does no I/O}
            - {pkg: net$, desc: this package does no I/O}
            - {pkg: net/http, desc: this package does no I/O}
            - {pkg: azrig/internal/atomicfile, desc: this package does no I/O}
            - {pkg: azrig/steps/remote, desc: this package does no I/O}
            - {pkg: github.com/Azure, desc: this package does no I/O}
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [cyclop]
      # The programs that run on a rehearsal's nodes are commands too.
      - path: ^(cmd/|test/bench/|internal/armschema/reviewer/|resources/rehearsal/internal/node/)|_test\.go$
        text: only cmd prints, prompts or exits
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  allow-parallel-runners: true
