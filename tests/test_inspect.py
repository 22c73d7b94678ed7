"""Matrix Market files, as keel inspect sees them."""

import bz2
import gzip
import io
import subprocess
import sys
import tarfile

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from programs import data, info, needs_bzip2, run, run_json, table, until_terminal_shows

BANNER = "%%MatrixMarket matrix coordinate real general\n"
CLEAN = BANNER + "3 2 4\n1 1 1.5\n2 2 -250\n3 1 1\n3 2 2\n"
FIELDS = ["rows", "cols", "entries", "sum", "frobenius_norm"]


def saved(content, folder):
    content = content if isinstance(content, bytes) else content.encode()
    if content.startswith(b"BZh"):
        needs_bzip2()
    (folder / "a.mtx").write_bytes(content)
    return folder / "a.mtx"


def facts(path, **options):
    got = run_json("keel", "inspect", path, **options)
    return [got[field] for field in FIELDS]


def test_every_published_form_is_read_or_refused():
    for line in table("mtx-forms/expected.tsv"):
        path = data("mtx-forms") / line["path"]
        if line["verdict"] == "read":
            expected = [float(line[field]) for field in FIELDS]
            assert facts(path) == pytest.approx(expected, rel=1e-14), path
        else:
            message = run("keel", "inspect", path, status=1).stderr
            assert f"{path}:" in message
            assert ("are not supported" in message) == (line["verdict"] == "refuse-complex")


WAYS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "case and tabs": lambda text: text.upper().replace(" ", "\t"),
    "blank lines": lambda text: text.replace("\n", " \n\n% a note\n").rstrip(),
    "no last line end": str.rstrip,
    "spellings": lambda text: text.replace("e+", "D+").replace("\n3 ", "\n3.0e+00 +"),
    "gzip": lambda text: gzip.compress(text.encode(), 1),
    "bzip2": lambda text: bz2.compress(text.encode(), 1),
}


@pytest.fixture(scope="module")
def long_file():
    """Several blocks of text, with duplicates: the lines, and the facts."""
    random = np.random.default_rng(1)
    rows, cols = random.integers(0, 900, (2, 150000))
    values = random.normal(size=len(rows)) * 10.0 ** random.integers(-3, 4, len(rows))
    a = scipy.sparse.csr_matrix((values, (rows, cols)))
    lines = [BANNER, f"900 900 {len(rows)}\n"]
    lines += [f"{i + 1} {j + 1} {v:.16e}\n" for i, j, v in zip(rows, cols, values, strict=True)]
    return lines, [900, 900, a.nnz, values.sum(), np.linalg.norm(a.data)]


@pytest.mark.parametrize("way", WAYS)
def test_files_as_people_save_them(way, long_file, tmp_path):
    lines, expected = long_file
    assert facts(saved(WAYS[way](CLEAN), tmp_path)) == [3, 2, 4, -245.5, 62507.25**0.5]
    with saved(WAYS[way]("".join(lines)), tmp_path).open() as file:
        assert facts("-", stdin=file) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("threads", ["1", "7"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_the_first_fault_of_a_long_file_is_named_by_its_line(threads, end, long_file, tmp_path):
    for number in np.random.default_rng(2).integers(3, 140000, 4):
        lines = list(long_file[0])
        lines[number - 1] = lines[number + 9000] = "1 1 x\n"
        path = saved("".join(lines).replace("\n", end), tmp_path)
        done = run("keel", "inspect", path, status=1, env={"OMP_NUM_THREADS": threads})
        assert f'{path}:{number}: the value is "x"' in done.stderr


def tarred(text):
    packed, entry = io.BytesIO(), tarfile.TarInfo("a/a.mtx")
    entry.size = len(text)
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


BAD = [
    ("", ":1: the file is empty"),
    (CLEAN[:-6], ":5: the file is cut off after 3 of 4 entries"),
    (CLEAN[:-3], ":6: the file is cut off: the value is missing"),
    (CLEAN + "1 1 1\n", ":7: there are more entries than the 4"),
    (CLEAN.replace("-250", "nan"), ':4: the value is "nan", not a finite number'),
    (CLEAN.replace("-250", "1e999"), ':4: the value is "1e999"'),
    (CLEAN.replace("-250", "1" * 2000), ":4: expected the value, but found a word of over"),
    (CLEAN.replace("1.5", "1,5"), ':3: the value is "1,5"'),
    (CLEAN.replace("3 1 1", "4 1 1"), ':5: the row is "4", not a whole number from 1 to 3'),
    (CLEAN.replace("2 2 -250", "2 2"), ":4: the line ends without the value"),
    (CLEAN.replace("real", "complex"), ":1: complex"),
    (CLEAN.replace("real", "integer"), ":3: the value is 1.5, but the banner says integer"),
    (CLEAN.replace("2 2 ", "2\u00a02 "), ":4: there is a no-break space"),
    (CLEAN.encode("utf-16"), ":1: the file is UTF-16"),
    (tarred(CLEAN), ":1: the file is a tar archive"),
    (BANNER + "9 9 2000000000\n1 1 1\n", ":2: the file is cut off: the header promises"),
    (BANNER + "9 9 3000000000\n1 1 1\n", ':2: the number of entries is "3000000000"'),
    (BANNER.replace("coordinate", "array") + "99999 99999\n1\n", ":2: an array of 99999 by"),
    (BANNER.replace("general", "symmetric") + "2 2 2\n2 1 1\n1 2 1\n", ":4: a symmetric"),
    (gzip.compress(CLEAN.encode())[:-9], ":6: the gzip data is cut off"),
    (gzip.compress(CLEAN.encode())[:-8] + bytes(8), ":1: the gzip data is damaged"),
    (bz2.compress(CLEAN.encode())[:-5], ":6: the bzip2 data is cut off"),
    (b"BZh9" + bytes(99), ":1: the bzip2 data is damaged"),
]


@pytest.mark.parametrize(("content", "message"), BAD, ids=[message for _, message in BAD])
def test_bad_files_are_named_with_line_and_cause(content, message, tmp_path):
    path = saved(content, tmp_path)
    done = run("keel", "inspect", path, "--json", status=1)
    assert f"{path}{message}" in done.stderr and done.stdout == ""


def test_what_cannot_be_read_is_named(tmp_path):
    assert (
        "none: cannot open: No such" in run("keel", "inspect", tmp_path / "none", status=1).stderr
    )
    assert "cannot read: Is a directory" in run("keel", "inspect", tmp_path, status=1).stderr


def test_a_pipe_that_promises_more_than_the_machine_holds_is_refused():
    if info()["devices"][0]["memory_bytes"] > 59 << 30:
        pytest.skip("it would fit in this machine")
    text = BANNER.replace("general", "symmetric") + "9 9 2000000000\n" + "1 1 1\n" * 99999
    assert "promises 59.6 GiB" in run("keel", "inspect", "-", input=text, status=1).stderr


def test_empty_rows_and_columns_take_no_memory():
    text = BANNER + "2000000000 2000000000 3\n7 2000000000 1\n1999999999 5 4\n7 2000000000 2\n"
    assert facts("-", input=text) == [2000000000, 2000000000, 2, 7, 5]


def test_blocks_are_found_and_the_pattern_is_drawn(tmp_path):
    blocks = [scipy.sparse.coo_array(np.ones((2, width))) for width in (3, 3, 3, 1)]
    scipy.io.mmwrite(str(tmp_path / "a.mtx"), scipy.sparse.block_diag(blocks))
    got = run_json("keel", "inspect", tmp_path / "a.mtx")
    assert got["row_blocks"] == [{"size": 2, "count": 4}]
    assert got["col_blocks"] == [{"size": 3, "count": 3}, {"size": 1, "count": 1}]
    text = run("keel", "inspect", tmp_path / "a.mtx", env={"LC_ALL": "C"}).stdout
    drawn = [[c == "#" for c in line[1:-1:2]] for line in text.splitlines() if line[0] == "|"]
    assert (drawn == scipy.sparse.block_diag(blocks).toarray()).all()
    assert "column blocks   3 of size 3, 1 of size 1\n" in text


def test_a_long_read_shows_progress_on_a_terminal():
    endless = f"print({BANNER!r}, end='')\nwhile True: print('% more\\n' * 9999)"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", endless], **options) as source:
        assert "\rreading -: " in until_terminal_shows(
            " MB", "keel", "inspect", "-", stdin=source.stdout
        )
