"""A network file system fails a read now and then, and the same read then works."""

import errno
import os
import time
from itertools import count

import pytest
from fsspec.implementations.local import LocalFileSystem

from tests.folders import contents, read, write


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    monkeypatch.setattr(os, "fsync", lambda _: None)


def fail(patch, method, when):
    """Give a stale handle to the calls of a method whose number, from 0, is in `when`."""
    calls, real = count(), getattr(LocalFileSystem, method)

    def stale(fs, path, *arguments, **options):
        if next(calls) in when:
            raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))
        return real(fs, path, *arguments, **options)

    patch.setattr(LocalFileSystem, method, stale)
    return calls


@pytest.mark.parametrize("method", ["cat_file", "open", "ls"])
def test_one_stale_handle_at_any_read_changes_nothing(tmp_path, monkeypatch, method):
    for step in count():
        write(out := tmp_path / str(step), 1)
        with monkeypatch.context() as patch:
            calls = fail(patch, method, [step])
            write(out, 2, overwrite=True)
        assert (read(out), len(contents(out))) == (2, 3)
        if next(calls) <= step:
            break
    assert step > 1


@pytest.mark.parametrize("method", ["cat_file", "ls"])
def test_reads_that_fail_for_good_leave_the_old_or_the_new(tmp_path, monkeypatch, method):
    for step in count():
        write(out := tmp_path / str(step), 1)
        with monkeypatch.context() as patch:
            calls = fail(patch, method, range(step, 10**6))
            try:
                write(out, 2, overwrite=True)
                expected = 2
            except OSError:
                expected = 1
        assert read(out) == expected
        write(out, 3, overwrite=True)
        assert (read(out), len(contents(out))) == (3, 3)
        if next(calls) <= step:
            break
