#!/bin/sh
# usage: unshare -rnm namespaces.sh VCLD KEY open|walled COMMAND...
#
# Runs COMMAND here, with two nodes in network namespaces of their own. Each has a link to this one,
# and they have a third between them, which a wall cuts. Ends with the bytes on the first two.
set -eu
vcld=$1 key=$2 wall=$3
shift 3

mount -t tmpfs none /run
ip link set lo up
for n in 1 2; do
  ip netns add "node$n"
  ip link add "to$n" type veth peer name up0 netns "node$n"
  ip address add "10.77.$n.1/24" dev "to$n"
  ip link set "to$n" up
  ip -n "node$n" address add "10.77.$n.2/24" dev up0
  ip -n "node$n" link set up0 up
done
ip -n node1 link add across type veth peer name across netns node2

export VCL_USAGE_SIZE=0 # or the daemons log each session
daemons=
trap 'kill $daemons; wait' EXIT
for n in 1 2; do
  ip -n "node$n" address add "10.77.3.$n/24" dev across
  [ "$wall" = walled ] || ip -n "node$n" link set across up
  mkfifo "/run/ready$n"
  OCL_ICD_VENDORS=$NODE_VENDORS ip netns exec "node$n" "$vcld" --listen 0.0.0.0 --key-file "$key" \
    --peer-address "10.77.3.$n" --grace 0 --ready-fd 3 3>"/run/ready$n" &
  daemons="$daemons $!"
  read -r _ <"/run/ready$n"
done

VCL_NODES=10.77.1.2,10.77.2.2 "$@"
awk '/to[12]:/ { bytes += $2 + $10 } END { printf "%.0f\n", bytes }' /proc/net/dev
