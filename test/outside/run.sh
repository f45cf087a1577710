#!/bin/sh
# Runs franz-go's own tests. Some dial fixed ports such as 127.0.0.1:9092, so all get a network of their own.
set -eu
cd "$(dirname "$0")/../.."
module=test/interop/clients/franz-go
package=github.com/twmb/franz-go/pkg/kgo
go test -C $module -c -vet=off -o "$PWD/.cache/kgo.test" $package
KGO_SOURCE=$(go list -C $module -f '{{.Dir}}' $package)
export KGO_SOURCE
exec unshare --map-root-user --net sh -c 'ip link set lo up && exec npx vitest run --project outside "$@"' sh "$@"
