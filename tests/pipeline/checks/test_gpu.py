import os

import pytest

from pipeline.checks.gpu import check_gpu, intel_gpus


def machine(root, slot="0000:03:00.0", vendor="0x8086", driver="i915", bar_mib=16384, node=True, opencl=True):
    device = root / "sys/bus/pci/devices" / slot
    for folder in (
        device / "drm/renderD128",
        root / "dev/dri",
        root / "etc/OpenCL/vendors",
        root / f"drivers/{driver}",
    ):
        folder.mkdir(parents=True)
    (device / "vendor").write_text(f"{vendor}\n")
    (device / "class").write_text("0x030000\n")
    bars = [(0xA0000000, 0xA0FFFFFF), (0, 0), (2**38, 2**38 + bar_mib * 2**20 - 1)]
    (device / "resource").write_text("".join(f"{start:#018x} {end:#018x} 0x0\n" for start, end in bars))
    if driver:
        (device / "driver").symlink_to(root / "drivers" / driver)
    if node:
        (root / "dev/dri/renderD128").touch()
    if opencl:
        (root / "etc/OpenCL/vendors/intel.icd").write_text("/usr/lib/intel-opencl/libigdrcl.so\n")
    return root


def complaints(root, absent=None):
    results = [
        each for each in check_gpu(root=root, loads=lambda library: library != absent) if each.verdict != "ok"
    ]
    assert all(each.remedy for each in results)
    return [each.subject.removeprefix("Intel GPU 0000:03:00.0 ") for each in results]


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ({}, []),
        ({"driver": "xe"}, []),
        ({"driver": "vfio-pci"}, ["driver"]),
        ({"driver": None, "node": False}, ["driver", "render node"]),
        ({"bar_mib": 256}, ["Resizable BAR"]),
        ({"bar_mib": 256, "slot": "0000:00:02.0"}, []),
        ({"opencl": False}, ["OpenCL runtime"]),
    ],
)
def test_what_an_arc_card_lacks_is_named_with_a_remedy(tmp_path, parts, expected):
    assert complaints(machine(tmp_path, **parts)) == expected


def test_the_level_zero_loader_alone_is_not_enough(tmp_path):
    assert complaints(machine(tmp_path), absent="libze_intel_gpu.so.1") == ["Level Zero runtime"]


def test_a_render_node_that_the_user_may_not_open_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert complaints(machine(tmp_path)) == ["render node"]


def test_another_makers_gpu_needs_nothing(tmp_path):
    assert not intel_gpus(machine(tmp_path, vendor="0x10de", opencl=False))
    assert not complaints(tmp_path)
