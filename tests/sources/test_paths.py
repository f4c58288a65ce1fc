import pytest

from tuimon.sources.paths import UsageError, open_source, split_remote


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("gpu3:runs/a", ("gpu3", "runs/a")),
        ("me@gpu3.lab:/data/12:30", ("me@gpu3.lab", "/data/12:30")),
        ("me@lab.org@gpu3:~/a", ("me@lab.org@gpu3", "~/a")),
        ("me@[2001:db8::1]:a", ("me@2001:db8::1", "a")),
        ("gpu3:", ("gpu3", ".")),
        ("runs/12:30", None),
        ("./a:b", None),
        (":a", None),
    ],
)
def test_a_colon_before_any_slash_ends_the_host(path, expected):
    assert split_remote(path) == expected


def test_a_local_name_with_a_colon_wins(tmp_path, monkeypatch):
    (tmp_path / "12:30").mkdir()
    monkeypatch.chdir(tmp_path)
    assert split_remote("12:30") is None


@pytest.mark.parametrize(
    ("path", "ssh", "words"),
    [
        ("-v:runs", None, "cannot start with '-'"),
        ("me@-v:runs", None, "cannot start with '-'"),
        ("a b:runs", None, "no host name"),
        ("$(a):runs", None, "no host name"),
        ("s3://bucket/runs", None, "URLs cannot be read"),
        ("", None, "no path"),
        ("gpu3:runs", "ssh 'open", "no closing quotation"),
    ],
)
def test_a_bad_argument_is_refused_before_anything_runs(path, ssh, words):
    with pytest.raises(UsageError, match=words):
        open_source(path, print, ssh=ssh or "false")
