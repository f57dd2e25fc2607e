#!/usr/bin/env bash
# Installs cabinsight as a service on Debian or Ubuntu, or upgrades it, from the checkout that holds this file.
#
#   sudo [TORCH=xpu|cpu] [PYTHON=python3.11] deploy/install.sh
#
# Configuration and state are kept. The new version is built beside the running one and takes over only
# once it has accepted the configuration, so a failed or interrupted upgrade changes nothing.
set -euo pipefail
umask 022

source=$(cd "$(dirname "$0")/.." && pwd)
programs=/opt/cabinsight
config=/etc/cabinsight/config.yaml
state=/var/lib/cabinsight
python=${PYTHON:-/usr/bin/python3}
torch=${TORCH:-$(cat "$programs/current/torch" 2>/dev/null || true)}

refuse() {
    echo "install.sh: $1" >&2
    exit 2
}

install_python() {
    if ! "$python" -c 'import ensurepip' 2>/dev/null; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq ca-certificates "$(basename "$python")-venv"
    fi
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        refuse "Python 3.11 or later is needed; install it and name it with PYTHON="
    case $("$python" -c 'import os, sys; print(os.path.realpath(sys.base_prefix))') in
    /home/* | /root/*) refuse "the service can't read home folders; name a Python outside them with PYTHON=" ;;
    esac
}

add_user() {
    groupadd --force --system render
    id cabinsight >/dev/null 2>&1 ||
        useradd --system --user-group --home-dir "$state" --shell /usr/sbin/nologin cabinsight
    usermod --append --groups video,render cabinsight
    install -d -m 700 -o cabinsight -g cabinsight "$state"
}

first_configuration() {
    install -d -m 750 -g cabinsight "$(dirname "$config")"
    [ ! -e "$config" ] || return 0
    # With the folder named, `cabinsight check` finds the service's saved zones outside the unit too.
    { cat "$source/configs/one-camera.yaml" && printf '\nstate_dir: %s\n' "$state"; } |
        install -m 640 -g cabinsight /dev/stdin "$config"
}

build() {
    "$python" -m venv --clear "$1"
    [ -z "$torch" ] || "$source/deploy/install-torch.sh" "$1/bin/python" "$torch"
    "$1/bin/python" -m pip install --constraint "$source/constraints.txt" "$source"
    echo "$torch" >"$1/torch"
}

accepts_configuration() {
    runuser -u cabinsight -- "$1/bin/python" -P - "$config" <<'PYTHON'
import sys
from pathlib import Path
from pipeline.config.loader import load_config
from pipeline.errors import InputError
try:
    load_config([Path(sys.argv[1])], live=False, captions=False)
except InputError as error:
    sys.exit(str(error))
PYTHON
}

switch_to() {
    sync # A power cut must not leave the link pointing at files that never reached the disk.
    ln -sfn "$1" "$programs/next"
    mv -T "$programs/next" "$programs/current"
    ln -sfn "$programs/current/bin/cabinsight" /usr/local/bin/cabinsight
    install -D -m 644 "$source/deploy/cabinsight.service" /etc/systemd/system/cabinsight.service
    sync
    if [ -d /run/systemd/system ]; then
        systemctl daemon-reload
        if systemctl is-enabled --quiet cabinsight; then systemctl restart cabinsight; fi
    fi
}

[ $# -eq 0 ] || refuse "usage: sudo [TORCH=xpu|cpu] [PYTHON=python3.11] $0"
[[ $torch =~ ^(xpu|cpu|)$ ]] || refuse "TORCH must be xpu or cpu"
[ "$(id -u)" -eq 0 ] || refuse "run it as root: sudo $0"
command -v apt-get >/dev/null || refuse "this is for Debian and Ubuntu; docs/install.md lists its steps"
cd / # The service's user may not be able to enter the folder that this was started from.
mkdir -p "$programs"
exec 9<"$programs"
flock --nonblock 9 || refuse "another installation is running"

previous=$(readlink "$programs/current" || true)
if [ "$previous" = "$programs/a" ]; then new=$programs/b; else new=$programs/a; fi
install_python
add_user
first_configuration
build "$new"
accepts_configuration "$new" || refuse "the new version was not switched on; mend $config and run this again"
switch_to "$new"

if [ -n "$previous" ]; then
    echo "Upgraded. The version before is kept in $previous."
else
    cat <<NEXT
Installed. Next:
  sudoedit $config
  sudo -Hu cabinsight cabinsight models --config $config
  sudo -Hu cabinsight cabinsight check --config $config
  sudo systemctl enable --now cabinsight
NEXT
fi
