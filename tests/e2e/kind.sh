#!/usr/bin/env bash
# Builds the image, installs it on a new kind cluster, and runs the suite. Needs Docker, kind and kubectl.
set -euo pipefail
cd "$(dirname "$0")/../.."

for program in docker kind kubectl; do
  command -v "$program" >/dev/null || { echo "$0: $program is not installed" >&2; exit 2; }
done

name=kube-footprint-e2e-$$
image=$(sed -n 's/^ *image: "\(.*\)"$/\1/p' manifests/operator.yaml)
docker build --tag "$image" .

scratch=$(mktemp -d)
export KUBECONFIG=$scratch/kubeconfig
finish() {
  [ $? = 0 ] || kubectl logs --namespace=kube-footprint deployment/kube-footprint --tail=100 || true
  kind delete cluster --name "$name"
  rm -rf "$scratch"
}
trap finish EXIT

kind create cluster --name "$name" --image "${KIND_NODE_IMAGE:-kindest/node:v1.34.0}" --wait 5m
kind load docker-image --name "$name" "$image"
kubectl apply -k manifests/
.venv/bin/pytest tests/e2e --kubeconfig="$KUBECONFIG" --context="kind-$name" "$@"
