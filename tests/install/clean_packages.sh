#!/usr/bin/env bash
# Run by clean_root.sh, in the root: the packages' whole life, as an administrator and a user see it.
set -euo pipefail
trap 'echo "clean_packages: line $LINENO failed: $BASH_COMMAND" >&2' ERR

step() { echo "== $*"; }
apt_get() { apt-get -qq --no-install-recommends "$@" >/tmp/apt.log 2>&1 || ! cat /tmp/apt.log; }
as() { setpriv --reuid "$1" --regid "$1" --init-groups --reset-env env "${@:2}"; }
files() {
  find / -xdev \( -path /tmp -o -path /run -o -path /srv -o -path /var/log \) -prune -o -print | sort
}

step "a node's package brings no LLVM"
apt_get update
apt_get install /srv/input/vcl-daemon_*.deb
test -z "$(dpkg-query -W | awk '/llvm|clang/')"

step "all four install"
apt_get install /srv/input/*.deb pocl-opencl-icd clinfo cmake make pkg-config systemd man-db
# From here on, whatever appears is the packages' own.
apt_get purge vcl-analyser vcl-client vcl-daemon vcl-dev
getent passwd user >/dev/null || useradd --home-dir /tmp/user user
install -d -o user /tmp/user /tmp/user/.config /tmp/user/.config/vcl
files >/tmp/before
apt_get install /srv/input/*.deb

step "the unit is sound and enabled, and the manuals are found"
test -z "$(systemd-analyze verify vcld.service 2>&1)"
systemd-analyze verify vcld.service
systemd-analyze security --offline=true vcld.service | tail -n 1
test "$(systemctl is-enabled vcld.service)" = enabled
man -w vcl vcl-run vcld mglc vcl-settings

step "with no node configured, other platforms are as they were"
test "$(as user clinfo -l 2>&1 | grep -c Platform)" = 1

step "clinfo sees a daemon's devices"
install -d -o vcl /var/cache/vcl # as systemd would
mkfifo /tmp/ready
setpriv --reuid vcl --regid vcl --init-groups --reset-env \
  vcld --key-file /etc/vcl/key --listen 127.0.0.1:0 --ready-fd 3 3>/tmp/ready &
daemon=$!
read -r -t 120 address </tmp/ready
rm /tmp/ready
install -o user -m 600 /etc/vcl/key /tmp/user/.config/vcl/key
sed -i "s/^#nodes = .*/nodes = \"$address\"/" /etc/vcl/settings.toml
as user clinfo -l | tee /tmp/listing
grep -A 1 'Platform #.*VCL' /tmp/listing | grep -q 'Device #0'

step "a find_package(MGL) project, a pkg-config one and an mglc program build and run"
cd /tmp/user
examples=/usr/share/vcl/examples
as user cmake -S $examples/tasks -B tasks >/dev/null
as user cmake --build tasks --target example-saxpy >/dev/null
# shellcheck disable=SC2046 # the flags are words
as user c++ $examples/tasks/saxpy.cpp $(pkg-config --cflags --libs mgl) -o flagged
as user mglc $examples/directives/figure2.cpp -o translated
for program in tasks/examples/saxpy ./flagged ./translated; do
  as user VCL_STATS=1 $program 2>&1 | tee /tmp/output
  grep -q "node $address: [1-9]" /tmp/output
done
cd /
kill $daemon
wait $daemon

step "installing again keeps the key and the settings"
sha256sum /etc/vcl/key /etc/vcl/settings.toml >/tmp/sums
apt_get install --reinstall /srv/input/*.deb
sha256sum --check --quiet /tmp/sums

step "removal leaves nothing but settings and keys"
apt_get remove vcl-analyser vcl-client vcl-daemon vcl-dev
sha256sum --check --quiet /tmp/sums
files | comm -13 /tmp/before - | grep -v '^/var/lib/dpkg/info/vcl-' | tee /tmp/left
printf '%s\n' /etc/default/vcld /etc/vcl /etc/vcl/key /etc/vcl/settings.toml | diff - /tmp/left
test -z "$(getent passwd vcl)$(getent group vcl)"

step "purging leaves nothing"
apt_get purge vcl-client vcl-daemon
files | diff /tmp/before -
