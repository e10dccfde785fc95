#!/usr/bin/env bash
# Train with the client, the scheduler and two workers each in a network namespace of its own.
# Check that the model is that of a local run, and print each host's traffic.
#
#   sudo scripts/speed/namespaces.sh CORPUS [SWEEPS [OPTION...]]
#
# The options go to `dtopics train`. RATE, such as 100mbit, limits what each host can send.
# The hosts share a bridge that lies in a fifth namespace, so nothing reaches a real network.
set -euo pipefail
corpus=$(realpath "$1") sweeps=${2:-50} options=("${@:3}")
scratch=$(mktemp -d) tag=dtopics$$ hosts=(scheduler client worker-a worker-b) started=()

tidy() {
    [ ${#started[@]} = 0 ] || kill -KILL "${started[@]}" 2>/dev/null || true
    wait 2>/dev/null
    for host in switch "${hosts[@]}"; do ip netns delete "$tag-$host" || true; done
    rm -rf "$scratch"
}
trap tidy EXIT

ip netns add "$tag-switch"
ip -n "$tag-switch" link add switch up type bridge
for i in "${!hosts[@]}"; do
    space=$tag-${hosts[i]}
    ip netns add "$space"
    ip -n "$tag-switch" link add "port$i" type veth peer name eth0 netns "$space"
    ip -n "$tag-switch" link set "port$i" master switch up
    ip -n "$space" address add "10.77.0.$((i + 1))/24" dev eth0
    ip -n "$space" link set eth0 up
    ip -n "$space" link set lo up
    [ -z "${RATE:-}" ] || tc -n "$space" qdisc add dev eth0 root tbf rate "$RATE" burst 16k latency 1s
done

address=tcp://10.77.0.1:8786
quiet=(--no-dashboard --dashboard-address 127.0.0.1:0)
ip netns exec "$tag-scheduler" dask scheduler --host 10.77.0.1 "${quiet[@]}" 2>/dev/null &
started+=($!)
for host in worker-a worker-b; do
    ip netns exec "$tag-$host" dask worker "$address" --interface eth0 --nthreads 1 --no-nanny \
        --local-directory "$scratch" "${quiet[@]}" 2>/dev/null &
    started+=($!)
done
ip netns exec "$tag-client" python -W ignore -c "
from distributed import Client
with Client('$address', timeout=60) as client:
    client.wait_for_workers(2, timeout=60)"

ip netns exec "$tag-client" dtopics train "$corpus" --sweeps "$sweeps" --out "$scratch/spread" \
    --checkpoint-every $((sweeps / 2)) --scheduler "$address" "${options[@]}"
python -c "
import dtopics
print(f\"A sweep took {dtopics.load('$scratch/spread').history.seconds.median():.3f} s\")"
for host in "${hosts[@]}"; do
    bytes=$(ip netns exec "$tag-$host" cat /sys/class/net/eth0/statistics/rx_bytes)
    echo "$host received $((bytes / 1000)) kB"
done
dtopics train "$corpus" --sweeps "$sweeps" --out "$scratch/local" "${options[@]}"
for table in topic_word assignments doc_topics; do
    diff -r "$scratch/spread/$table" "$scratch/local/$table"
done
echo "The two models are the same, byte for byte."
