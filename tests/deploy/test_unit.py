import re
import subprocess

from tests.support.parts import ROOT, program

UNIT = ROOT / "deploy" / "cabinsight.service"


def analyze(*arguments):
    return subprocess.run(
        [program("systemd-analyze"), *arguments], capture_output=True, text=True, check=True
    )


def test_systemd_has_no_complaint_about_the_unit():
    assert "cabinsight" not in analyze("verify", UNIT).stderr


def test_the_exposure_is_under_three():
    report = analyze("security", "--offline=true", UNIT).stdout
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) < 3
