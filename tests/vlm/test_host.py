from types import SimpleNamespace

import psutil
import pytest

from vlm.host import free_bytes


@pytest.mark.parametrize(("limit", "free"), [("1000", 700), ("9000", 5000), ("max", 5000), (None, 5000)])
def test_a_services_memory_limit_counts(tmp_path, monkeypatch, limit, free):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=5000))
    group = tmp_path / "sys/fs/cgroup/system.slice/cabinsight.service"
    for folder in (group, tmp_path / "proc/self"):
        folder.mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text("0::/system.slice/cabinsight.service\n")
    (group / "memory.stat").write_text("anon 300\nfile 600\ninactive_anon 20\n")
    if limit:
        (group / "memory.max").write_text(f"{limit}\n")
    assert free_bytes(tmp_path) == free
