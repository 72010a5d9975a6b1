import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from gdaserve.cpus import single_blas_thread, usable_cpus
from gdaserve.phrases import names, quote


@pytest.mark.parametrize(
    "files",
    [
        {"sys/fs/cgroup/cpu.max": "50000 100000"},
        {
            "proc/self/cgroup": "0::/a/b",
            "sys/fs/cgroup/a/cpu.max": "100000 100000",
            "sys/fs/cgroup/a/b/cpu.max": "max 100000",
        },
        {"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "100000", "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000"},
    ],
)
def test_a_container_quota_bounds_the_cpus(tmp_path, monkeypatch, files):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert usable_cpus(tmp_path) == 64
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cpus(tmp_path) == 1


def test_names_in_messages_stay_short_and_printable():
    assert quote("a\x1b[0m\n\ud800") == r"'a\x1b[0m\n\ud800'"
    assert len(quote("x" * 10_000)) == 62
    assert names(list("abcdefg"), 2) == "'a', 'b' and 5 more"


def test_blas_has_one_thread_until_the_last_user_is_done():
    def threads():
        return min(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")

    first, second = single_blas_thread(), single_blas_thread()
    with threadpool_limits(2):
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert threads() == 1
        second.__exit__(None, None, None)
        assert threads() == 2
