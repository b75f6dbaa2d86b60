# The checkers, and the S3 server for tests.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - docker-compose
  - golangci-lint=2.12
  - goreleaser=2
  - kustomize
  - mypy=1.20
  - ruff=0.16
  - seaweedfs=4.18
  - shellcheck
