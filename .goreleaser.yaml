# `goreleaser release --snapshot --clean` builds every archive into dist/ and publishes nothing.
version: 2
project_name: icad

builds:
  - main: ./cmd/icad
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - wrap_in_directory: true
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - "*.md"
      - LICENSE*
      - api/openapi.yaml
      - deploy/**/*
      - docs/**/*
      - examples/*.*

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  github: {owner: icad-project, name: icad}
  draft: true
