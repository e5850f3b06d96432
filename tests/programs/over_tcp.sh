#!/bin/sh
# Runs PHOLD and the hard modes with each of 2 ranks in a network namespace of its own, so that all traffic is TCP.
# Needs root and Open MPI. Usage: over_tcp.sh BUILD_FOLDER
set -eu
build=$(cd "$1" && pwd)

# Everything happens inside a private network, which has no route to the outside.
if [ "${2:-}" != inside ]; then exec unshare --net --mount "$0" "$build" inside; fi
mkdir -p /run/netns && mount -t tmpfs none /run/netns
ip link set lo up
ip link add hub type bridge && ip addr add 10.77.0.1/24 dev hub && ip link set hub up
for rank in 0 1; do
  ip netns add rank$rank
  ip link add outer$rank type veth peer name wire netns rank$rank
  ip link set outer$rank master hub up
  ip -n rank$rank addr add 10.77.0.1$rank/24 dev wire
  ip -n rank$rank link set wire up && ip -n rank$rank link set lo up
done

run() {
  LOOKBACK_SHARED_MEMORY=0 PMIX_MCA_ptl_tcp_if_include=hub PMIX_MCA_ptl_tcp_remote_connections=1 timeout 300 \
    mpirun --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include 10.77.0.0/24 \
    -n 1 ip netns exec rank0 "$@" : -n 1 ip netns exec rank1 "$@"
}
# The value of a key must be the same over TCP as on one rank.
compare() {
  key=$1 && shift
  expected=$("$@" | grep "^$key")
  found=$(run "$@" | grep "^$key")
  echo "$found"
  [ "$found" = "$expected" ]
}
for protocol in optimistic conservative auto; do compare digest "$build/examples/phold" --end 50 --protocol $protocol; done
for mode in hard-sync hard-sync-ghost-link; do
  compare checksum "$build/benchmarks/graph_rate" --graph random --work write --side 64 --mode $mode
done
echo "$(ip -n rank0 -s -j link show wire | sed 's/.*"tx":{"bytes":\([0-9]*\).*/\1/') bytes left rank 0's namespace"
