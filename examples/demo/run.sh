#!/bin/sh
# Usage, inside a lab: run.sh PLUGIN_DIR. `make demo` does this.
set -eu
plugins=$1
cli=${TF:-terraform}
export TF_VAR_repo="$LAB_GIT_URL/charts.git" TF_IN_AUTOMATION=1 CHECKPOINT_DISABLE=1

# The lab removes its directory when it stops.
workspace=$(mktemp -d "$LAB_DIR/demo.XXXXXX")
cp "$(dirname "$0")"/*.tf "$workspace"
cd "$workspace"
# Ignore the user's CLI configuration.
export TF_CLI_CONFIG_FILE="$workspace/empty.tfrc"
: >"$TF_CLI_CONFIG_FILE"

print_step() { printf '\n==> %s\n' "$1"; }

print_step "Applying a namespace, a manifest, a project and a Helm application"
"$cli" init -plugin-dir="$plugins" >/dev/null
"$cli" apply -auto-approve

print_step "What Argo CD deployed"
kubectl --cache-dir= --namespace argocd get applications
kubectl --cache-dir= --namespace demo get configmap/greeter limitrange/defaults

print_step "A second plan is empty"
"$cli" plan -detailed-exitcode

print_step "Cleaning up"
"$cli" destroy -auto-approve >destroy.log
tail -n 2 destroy.log
