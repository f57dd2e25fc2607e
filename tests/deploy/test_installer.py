"""The real installer, in a throw-away copy-on-write view of this system that vanishes with the test."""

import os
import subprocess
import sysconfig

import pytest

from tests.support.parts import ROOT, program

THROW_AWAY_SYSTEM = """
mount -t tmpfs scratch "$1" && cd "$1" && mkdir changes work root
mount -t overlay system -o lowerdir=/,upperdir=changes,workdir=work root
mount --rbind /dev root/dev
mount -t proc proc root/proc
mount -t tmpfs run root/run
mkdir root/run/source root/run/packages
mount -o bind,ro "$2" root/run/source
mount -o bind,ro "$3" root/run/packages
exec chroot root bash -euxo pipefail
"""
STORY = """
cd /
rm -rf /opt/cabinsight /etc/cabinsight /var/lib/cabinsight
config=/etc/cabinsight/config.yaml

: A first installation gives a command, a unit and a user who can read the configuration, as nobody else can.
/run/source/deploy/install.sh
runuser -u cabinsight -- cabinsight --help
systemd-analyze verify /etc/systemd/system/cabinsight.service
id -Gn cabinsight | grep -w video | grep -w render
runuser -u cabinsight -- test -r $config
grep -x 'state_dir: /var/lib/cabinsight' $config
runuser -u nobody -- test ! -r $config
runuser -u cabinsight -- touch /var/lib/cabinsight/outbox
first=$(readlink /opt/cabinsight/current)

: An upgrade that refuses the configuration leaves the old version in place.
echo 'vehicel: {id: mine}' >$config
status=0; /run/source/deploy/install.sh >/run/log 2>&1 || status=$?
test $status = 2
grep 'did you mean .vehicle' /run/log
test $(readlink /opt/cabinsight/current) = $first

: An upgrade switches versions, and keeps configuration and state.
echo 'vehicle: {id: mine}' >$config
/run/source/deploy/install.sh
test $(readlink /opt/cabinsight/current) != $first
runuser -u cabinsight -- cabinsight --help
grep mine $config
test -f /var/lib/cabinsight/outbox
"""


@pytest.mark.backends
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make the throw-away system")
def test_it_installs_and_upgrades(tmp_path):
    # The dependencies come from this environment, which saves several gigabytes for each installation.
    environment = os.environ | {"PYTHONPATH": "/run/packages"}
    arguments = tmp_path, ROOT, sysconfig.get_path("purelib")
    command = [program("unshare"), "--mount", "sh", "-ec", THROW_AWAY_SYSTEM, "sh", *arguments]
    story = subprocess.run(command, input=STORY, env=environment, capture_output=True, text=True, check=False)
    assert story.returncode == 0, story.stdout[-2000:] + story.stderr[-4000:]
