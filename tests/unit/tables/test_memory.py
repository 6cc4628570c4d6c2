"""Small files that describe huge tables are read, or rejected, in a process with a memory limit."""

import gzip
import io
import subprocess
import sys

import openpyxl
import pytest

HEADROOM_BYTES = 96 * 2**20
READ_SCRIPT = f"""
import resource, sys
import bs4, psutil, python_calamine
from rarebird.errors import TooLarge
from rarebird.posts.formats import read_posts

resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + {HEADROOM_BYTES}, -1))
try:
    with open(sys.argv[1], "rb") as file:
        print(sum(len(batch.posts) for batch in list(read_posts(file))), "posts")
except TooLarge as error:
    print(error)
"""


def build_sparse_workbook():
    workbook = openpyxl.Workbook()
    workbook.active.append(["id", "text", *"abcdefg"])
    workbook.active["A1048576"] = "note"
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_DATA covers mmap only on Linux.")
@pytest.mark.parametrize(
    ("build_data", "expected_output"),
    [
        (lambda: b"text,id" + b",x" * 1990 + b"\n" + b"a\n" * 40_000, "40000 posts"),
        (lambda: b"[" + b"{}," * 5 * 10**6 + b"{}]", "tiny JSON values"),
        (
            lambda: gzip.compress(b"[" + b"{}," * 10**6) + gzip.compress(b"{}," * 10**6) * 40,
            "tiny JSON values",
        ),
        (build_sparse_workbook, "Clear cells outside the table"),
    ],
    ids=["wide header", "empty objects", "gzipped empty objects", "sparse workbook"],
)
def test_memory_is_proportional_to_the_file(build_data, expected_output, tmp_path):
    (path := tmp_path / "posts").write_bytes(build_data())
    process = subprocess.run([sys.executable, "-c", READ_SCRIPT, path], capture_output=True, text=True)
    assert expected_output in process.stdout, process.stderr
