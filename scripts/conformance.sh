#!/bin/sh
# Checks our HTTP server with the official MCP conformance suite and the Inspector's strict lint.
set -eu
cd "$(dirname "$0")/.."
tools=$PWD/build/conformance
packages="@modelcontextprotocol/conformance@0.2.0-alpha.12 @modelcontextprotocol/inspector@2.12.0"
mkdir -p "$tools"
PATH=$tools/node_modules/.bin:$tools/node/bin:$PWD/.venv/bin:$PATH

if ! node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null; then
    if ! command -v micromamba >/dev/null; then
        echo "This needs Node 22 or later. Install it, or micromamba to have it fetched." >&2
        exit 2
    fi
    micromamba create -q -y -p "$tools/node" -c conda-forge nodejs=22
    hash -r
fi
if ! npm ls --prefix "$tools" $packages >/dev/null 2>&1; then
    npm install --prefix "$tools" --silent --ignore-scripts --save-exact $packages
fi

port=$(python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
url=http://127.0.0.1:$port/mcp
unconcealer mcp-server --http --port "$port" --toolset all 2>"$tools/server.log" &
server=$!
trap 'kill $server' EXIT
trap 'exit 130' INT TERM
until unconcealer call list_sessions --url "$url" >/dev/null 2>&1; do
    kill -0 $server || { cat "$tools/server.log" >&2; exit 2; }
    sleep 0.2
done

cd "$tools"
failures=0
check() {
    name=$1
    shift
    if "$@" >"$name.log" 2>&1; then
        echo "passed  $name"
    else
        cat "$name.log"
        echo "FAILED  $name"
        failures=$((failures + 1))
    fi
}
scenarios() {
    version=$1
    shift
    for scenario; do
        check "$version-$scenario" conformance server --url "$url" --spec-version "$version" \
            --scenario "$scenario" --expected-failures expected.yml
    done
}

# These checks, like the scenarios left out, call tools that only the suite's own server has.
cat >expected.yml <<END
server:
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
END
both="tools-list resources-list prompts-list server-sse-multiple-streams dns-rebinding-protection"
scenarios 2025-11-25 $both server-initialize ping server-session-lifecycle
scenarios 2026-07-28 $both server-stateless caching http-header-validation sep-2164-resource-not-found
for era in legacy modern; do
    check "inspector-$era" mcp-inspector --cli "$url" --protocol-era $era --method tools/list --strict
done
[ $failures = 0 ]
