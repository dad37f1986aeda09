import os
import time

from worldmove_core.storage import evict


def test_the_least_recently_used_are_evicted(tmp_path):
    for age, name in enumerate("abc"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_bytes(bytes(100_000))
        os.utime(tmp_path / name, (0, time.time() - 1000 * (age + 1)))
    evict(tmp_path, 250_000)
    assert sorted(os.listdir(tmp_path)) == ["a", "b"]
