#!/usr/bin/env bash
# usage: clean_root.sh packages FOLDER    tries the packages in FOLDER
#        clean_root.sh readme REPOSITORY  runs the README's two commands in a clone
#
# Either runs as root in a Debian 12 that debootstrap has just made from this machine's apt source,
# and is removed afterwards. Its mounts and processes are in namespaces of their own.
#
#   ROOT=FOLDER    keep the root there, and use it again if it exists
#   CLONE=PATH     where the clone goes in the root; ccache hits most at a path that it has seen
#   CCACHE=FOLDER  a compiler cache to share with the root
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")

if [[ ${1:-} == --inside ]]; then
  root=$2 job=$3 input=$4
  mount --bind "$root" "$root" # pivot_root takes only a mount
  mkdir -p "$root"/{mnt/old,srv/input,srv/checks,root/.cache/ccache}
  mount -t proc proc "$root/proc"
  mount -t sysfs -o ro sysfs "$root/sys"
  mount --rbind /dev "$root/dev"
  mount --bind -o ro "$input" "$root/srv/input"
  mount --bind -o ro "$here" "$root/srv/checks"
  [[ -z ${CCACHE:-} ]] || mount --bind "$CCACHE" "$root/root/.cache/ccache"
  # Under chroot the tests could make no user namespace.
  cd "$root"
  pivot_root . mnt/old
  cd /
  umount --lazy /mnt/old
  env -i HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive \
    CLONE="${CLONE:-/root/vcl}" bash "/srv/checks/clean_$job.sh"
  exit
fi

[[ $# == 2 && ($1 == packages || $1 == readme) && -d $2 ]] || {
  sed -n '2,/^set/s/^# \?//p' "$0" >&2
  exit 2
}
((EUID == 0)) || exec sudo --preserve-env=ROOT,CLONE,CCACHE "$0" "$@"

root=${ROOT:-$(mktemp -d)/root}
[[ -n ${ROOT:-} ]] || trap 'rm -rf --one-file-system "$(dirname "$root")"' EXIT
if [[ ! -e $root/usr/sbin/policy-rc.d ]]; then
  # shellcheck disable=SC2016 # the field is apt's
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed -n 1p)
  unshare --mount debootstrap --variant=minbase bookworm "$root" ${mirror:+"$mirror"} >/dev/null
  printf '127.0.0.1 localhost\n::1 localhost\n' >"$root/etc/hosts"
  echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/unsafe-io"
  printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d" # no package starts a service
  chmod +x "$root/usr/sbin/policy-rc.d"
fi
unshare --mount --pid --kill-child "$0" --inside "$(readlink -f "$root")" "$1" "$(readlink -f "$2")"
echo "clean_root: $1: passed"
