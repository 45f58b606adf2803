#!/usr/bin/env bash
# Shows Tenon buying nodes for a workload and giving them back, in a sandbox that it then removes.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH="$PWD/build/bin:$PWD/.env/bin:$PATH"

dir=$(mktemp -d)
clean_up() {
  local status=$?
  if [[ -e $dir/env ]]; then tenon-sandbox down --dir "$dir"; fi
  if ((status == 0)); then rm -rf "$dir"; else echo "The logs are in $dir." >&2; fi
}
trap clean_up EXIT
trap 'exit 130' INT TERM

step() { printf '\n== %s\n' "$*"; }

instances() { tenon-sandbox instances --dir "$dir" | tail -n +2; }

# Prints each node as it arrives or leaves, until the given command succeeds.
follow_nodes() {
  local before=${nodes-} finished=false deadline=$((SECONDS + 300))
  while true; do
    if "$@"; then finished=true; fi
    nodes=$(instances | awk '{ printf "%-30s %-14s %s  %s  $%s/h\n", $7, $3, $4, $5, $6 }' | sort)
    comm -13 <(echo "$before") <(echo "$nodes") | sed -n 's/^./  + &/p'
    comm -23 <(echo "$before") <(echo "$nodes") | sed -n 's/^./  - &/p'
    before=$nodes
    if $finished; then return; fi
    if ((SECONDS > deadline)); then
      echo "This should not take five minutes." >&2
      return 1
    fi
    sleep 1
  done
}

all_pods_run() {
  kubectl get deployments --no-headers | awk '{ split($2, n, "/"); if (n[1] != n[2]) exit 1 }'
}

no_node_is_left() { [[ -z $(instances) && -z $(kubectl get nodes -o name) ]]; }

step "Starting a Kubernetes control plane, simulated AWS and Tenon"
tenon-sandbox up --dir "$dir" >/dev/null
# shellcheck source=/dev/null
source "$dir/env"
export KUBECACHEDIR=$dir/cache

step "Applying a NodePool and a workload"
kubectl apply -f examples/nodepool.yaml -f examples/workload.yaml

step "Nodes arrive"
follow_nodes all_pods_run
echo
kubectl get deployments
instances | awk '{ cost += $6 } END { printf "\n%d nodes, for $%.3f an hour.\n", NR, cost }'

step "Scaling down, with a pool that gives empty nodes back after five seconds"
kubectl patch nodepool default --type merge \
  -p '{"spec": {"disruption": {"consolidateAfter": "5s", "budgets": [{"nodes": "100%"}]}}}'
kubectl scale deployment --all --replicas 0

step "Nodes leave"
follow_nodes no_node_is_left

step "Done. To keep a sandbox and use kubectl on it:"
cat <<'EOF'
  export PATH="$PWD/build/bin:$PWD/.env/bin:$PATH"
  tenon-sandbox up --dir /tmp/sandbox
  . /tmp/sandbox/env
  kubectl apply -f examples/
  kubectl get nodeclaims --watch
  tenon-sandbox down --dir /tmp/sandbox
EOF
