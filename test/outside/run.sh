#!/bin/sh
# Runs the tests that come with franz-go and kafka-go. They dial fixed ports such as 9092, so they get a network of
# their own, and are built before they enter it.
set -eu
cd "$(dirname "$0")/../.."
mkdir -p .cache/outside

build() { # name, our module that requires the package, package
  go test -C "$2" -c -vet=off -o "$PWD/.cache/outside/$1.test" "$3"
  ln -sfn "$(go list -C "$2" -f '{{.Dir}}' "$3")" ".cache/outside/$1"
}
build franz-go test/interop/clients/franz-go github.com/twmb/franz-go/pkg/kgo
build kafka-go test/interop/libraries/go github.com/segmentio/kafka-go

exec unshare --map-root-user --net sh -c 'ip link set lo up && exec npx vitest run --project outside "$@"' sh "$@"
