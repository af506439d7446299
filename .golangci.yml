version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        all:
          deny:
            - pkg: github.com/stretchr/testify
              desc: compare with go-cmp and report with the testing package
            - pkg: github.com/onsi
              desc: compare with go-cmp and report with the testing package
        # Planners take values and return values. They may import only each other, API types, and the parts of the
        # standard library that touch nothing outside the process.
        pure:
          list-mode: strict
          files:
            - "**/plan/*.go"
            - "**/internal/{altered,annotation,event,freeze,hpa,inplace,names,ownership,podconfig,quickjson,workload}/*.go"
            - "**/internal/autoscale/schedule/*.go"
            - "**/internal/rollout/{capacity,config,group,model,pods,progress,revision,status,strategy,task}/**"
            - "**/internal/traffic/*.go"
            - "**/internal/traffic/{alb,ambassador,apisix,appmesh,gateway,istio,nginx,smi,traefik}/*.go"
            - "!$test"
          allow:
            - bytes
            - cmp
            - crypto/sha256
            - encoding/
            - errors
            - fmt
            - hash/
            - iter
            - maps
            - math$
            - net$
            - reflect
            - regexp
            - slices
            - strconv
            - strings
            - sync$
            - time
            - unicode
            - unique
            - go.yaml.in/yaml/v3
            - github.com/go-json-experiment/json
            - k8s.io/api/
            - k8s.io/apimachinery/pkg/
            - k8s.io/metrics/pkg/apis/
            - k8s.io/utils/ptr
            - evenkeel.dev/evenkeel/api/
            - evenkeel.dev/evenkeel/internal/altered
            - evenkeel.dev/evenkeel/internal/analysis/plan
            - evenkeel.dev/evenkeel/internal/analysis/provider
            - evenkeel.dev/evenkeel/internal/analysis/template$
            - evenkeel.dev/evenkeel/internal/annotation
            - evenkeel.dev/evenkeel/internal/autoscale/plan
            - evenkeel.dev/evenkeel/internal/source$
            - evenkeel.dev/evenkeel/internal/autoscale/schedule
            - evenkeel.dev/evenkeel/internal/event
            - evenkeel.dev/evenkeel/internal/freeze
            - evenkeel.dev/evenkeel/internal/history/record
            - evenkeel.dev/evenkeel/internal/hpa
            - evenkeel.dev/evenkeel/internal/inplace
            - evenkeel.dev/evenkeel/internal/names
            - evenkeel.dev/evenkeel/internal/ownership
            - evenkeel.dev/evenkeel/internal/podconfig
            - evenkeel.dev/evenkeel/internal/quickjson
            - evenkeel.dev/evenkeel/internal/rollout/capacity
            - evenkeel.dev/evenkeel/internal/rollout/config
            - evenkeel.dev/evenkeel/internal/rollout/group
            - evenkeel.dev/evenkeel/internal/rollout/model
            - evenkeel.dev/evenkeel/internal/rollout/pods
            - evenkeel.dev/evenkeel/internal/rollout/progress
            - evenkeel.dev/evenkeel/internal/rollout/revision
            - evenkeel.dev/evenkeel/internal/rollout/status
            - evenkeel.dev/evenkeel/internal/rollout/strategy
            - evenkeel.dev/evenkeel/internal/rollout/task
            - evenkeel.dev/evenkeel/internal/traffic$
            - evenkeel.dev/evenkeel/internal/traffic/alb$
            - evenkeel.dev/evenkeel/internal/traffic/ambassador
            - evenkeel.dev/evenkeel/internal/traffic/apisix
            - evenkeel.dev/evenkeel/internal/traffic/appmesh
            - evenkeel.dev/evenkeel/internal/traffic/gateway
            - evenkeel.dev/evenkeel/internal/traffic/istio
            - evenkeel.dev/evenkeel/internal/traffic/nginx
            - evenkeel.dev/evenkeel/internal/traffic/smi
            - evenkeel.dev/evenkeel/internal/traffic/traefik
            - evenkeel.dev/evenkeel/internal/workload$
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)|v1\.Now|metav1\.Now)$
          msg: a planner is given the time
        - pattern: ^(fmt\.(Print|Scan).*|print|println|net\.(Dial|Listen|Lookup|Resolve).*)$
          msg: a planner does no I/O
        - pattern: ^kube\.New(Typed|JSON|Raw|Metadata)Cache$
          msg: declare the watch in package caches
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    rules:
      # The commands that only read have watches of their own.
      - linters: [forbidigo]
        text: package caches
        path: ^internal/(caches|kube|inspect|dashboard)/
      # The other patterns apply to the same files as depguard's rule "pure".
      - linters: [forbidigo]
        text: a planner
        path-except: ^internal/(.*/plan|altered|annotation|event|freeze|hpa|inplace|names|ownership|podconfig|workload|autoscale/schedule|rollout/(capacity|config|group|model|pods|pods/.*|progress|revision|status|strategy|task)|traffic|traffic/(alb|ambassador|apisix|appmesh|gateway|istio|nginx|smi|traefik))/[^/]*\.go$
      - linters: [forbidigo]
        path: _test\.go$
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
