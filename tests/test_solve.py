"""keel solve, against published answers and SciPy."""

import csv
import gzip

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from programs import data, info, run, run_json

BANNER = "%%MatrixMarket matrix coordinate real general\n"
CLEAN = BANNER + "3 2 4\n1 1 1.5\n2 2 -250\n3 1 1\n3 2 2\n"


def table(name):
    with data(name).open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def dense(path):
    return scipy.sparse.coo_matrix(scipy.io.mmread(str(path))).toarray()


def solution(path, folder, *arguments):
    run("keel", "solve", path, *arguments, "-o", folder / "x.mtx")
    return dense(folder / "x.mtx").ravel()


LEAST_SQUARES = ["well1033", "illc1033", "ash219", "lp_e226", "lp_afiro"]
POSITIVE_DEFINITE = ["nos3", "bcsstk03", "bcsstk14", "bcsstk16"]


@pytest.mark.parametrize("name", LEAST_SQUARES + POSITIVE_DEFINITE)
def test_real_matrices_meet_their_answers(name, device, tmp_path):
    (answer,) = [line for line in table("answers.tsv") if line["file"].startswith(name)]
    files = [data("mtx") / answer[key] for key in ("file", "rhs") if answer[key] != "ones"]
    got = run_json("keel", "solve", *files, "-o", tmp_path / "x.mtx", "--device", device)

    a = scipy.sparse.csr_matrix(scipy.io.mmread(str(files[0])))
    b = dense(files[1]).ravel() if len(files) > 1 else np.ones(a.shape[0])
    x = dense(tmp_path / "x.mtx").ravel()
    assert got["converged"] and got["device"] == device
    for norm in (got["solution_norm"], np.linalg.norm(x)):
        assert norm == pytest.approx(float(answer["solution_norm"]), rel=1e-8)
    for norm in (got["residual_norm"], np.linalg.norm(b - a @ x)):
        assert norm == pytest.approx(float(answer["residual_norm"]), abs=1e-8 * np.linalg.norm(b))


def test_every_published_form_is_read_or_refused():
    for line in table("mtx-forms/expected.tsv"):
        path = data("mtx-forms") / line["path"]
        done = run("keel", "solve", path, "--json", "--max-iterations", 1, status=None)
        if line["verdict"] == "read":
            assert f'"rows": {line["rows"]}, "cols": {line["cols"]},' in done.stdout, done.stderr
        else:
            assert done.returncode == 1 and f"{path}:" in done.stderr, path


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize("form", [np.array, scipy.sparse.coo_matrix])
def test_what_scipy_writes_is_solved_as_numpy_does(form, symmetry, tmp_path):
    a = np.random.default_rng(1).normal(size=(6, 6))
    a = {"general": a[:, :4], "symmetric": a + a.T, "skew-symmetric": a - a.T}[symmetry]
    scipy.io.mmwrite(str(tmp_path / "a.mtx"), form(a), symmetry=symmetry)
    expected = np.linalg.lstsq(a, np.ones(6), rcond=None)[0]
    np.testing.assert_allclose(solution(tmp_path / "a.mtx", tmp_path), expected, rtol=1e-9)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.upper().replace(" ", "\t").encode(),
        CLEAN.replace("\n", " \n\n% a note\n").rstrip().encode(),
        CLEAN.replace("-250", "-2.5D+02").replace("3 1 1", "3.0 1.0e+00 +1.").encode(),
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
    ids=["crlf", "cr", "bom", "case and tabs", "blank lines", "spellings", "gzip"],
)
def test_files_as_people_save_them(content, tmp_path):
    (tmp_path / "a.mtx").write_bytes(content)
    expected = np.linalg.lstsq([[1.5, 0], [0, -250], [1, 2]], np.ones(3), rcond=None)[0]
    np.testing.assert_allclose(solution(tmp_path / "a.mtx", tmp_path), expected, rtol=1e-10)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, ": cannot open: No such file"),
        ("", ":1: the file is empty"),
        (CLEAN[:-6], ":5: the file is cut off after 3 of 4 entries"),
        (CLEAN[:-3], ":6: the file is cut off: the value is missing"),
        (CLEAN + "1 1 1\n", ":7: there are more entries than the 4"),
        (CLEAN.replace("-250", "nan"), ':4: the value is "nan", not a finite number'),
        (CLEAN.replace("-250", "1e999"), ':4: the value is "1e999"'),
        (CLEAN.replace("1.5", "1,5"), ':3: the value is "1,5"'),
        (CLEAN.replace("3 1 1", "4 1 1"), ':5: the row is "4", not a whole number from 1 to 3'),
        (CLEAN.replace("2 2 -250", "2 2"), ":4: the line ends without the value"),
        (CLEAN.replace("real", "complex"), ":1: complex"),
        (BANNER + "9 9 2000000000\n1 1 1\n", ":3: the file is cut off after 1 of"),
        (BANNER.replace("general", "symmetric") + "2 2 2\n2 1 1\n1 2 1\n", ":4: a symmetric"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], ":6: the gzip data is cut off"),
    ],
)
def test_bad_files_are_named_with_line_and_cause(content, message, tmp_path):
    path, old = tmp_path / "a.mtx", tmp_path / "x.mtx"
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    old.write_text("old")
    done = run("keel", "solve", path, "-o", old, "--json", status=1)
    assert f"{path}{message}" in done.stderr
    assert done.stdout == "" and old.read_text() == "old"


def test_a_size_that_cannot_fit_is_refused_at_once():
    if info()["devices"][0]["memory_bytes"] > 560 << 30:
        pytest.skip("it would fit in this machine")
    done = run("keel", "solve", "-", input=BANNER + "2000000000 2000000000 1\n1 1 1\n", status=1)
    assert "takes about 566 GiB" in done.stderr


def test_right_hand_side_of_another_size_is_refused(tmp_path):
    (tmp_path / "b.mtx").write_text("%%MatrixMarket matrix array real general\n2 1\n1\n2\n")
    done = run("keel", "solve", "-", tmp_path / "b.mtx", input=CLEAN, status=1)
    assert "b.mtx: b is 2 by 1, but - needs 3 by 1" in done.stderr


def test_not_converging_is_status_3_and_writes_nothing(tmp_path):
    arguments = ["-", "--method", "lsmr", "--max-iterations", 1, "-o", tmp_path / "x.mtx"]
    assert not run_json("keel", "solve", *arguments, input=CLEAN, status=3)["converged"]
    assert not list(tmp_path.iterdir())


def test_file_names_stay_text_in_json(tmp_path):
    b = tmp_path / 'b "\\\n é.mtx'
    b.write_text("%%MatrixMarket matrix array real general\n3 1\n1\n2\n3\n")
    assert run_json("keel", "solve", "-", b, input=CLEAN)["rhs"] == str(b)


def second_difference(n):
    return scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n, n))


def hard_matrix(kind):
    random = np.random.default_rng(1)
    grid = scipy.sparse.kronsum(second_difference(30), second_difference(30))
    graded = scipy.sparse.diags(10 ** random.uniform(-2, 2, 900))
    thin = scipy.sparse.random(1200, 300, 0.02, format="csr", random_state=1)
    return {
        "graded plate": graded @ grid @ grid @ graded,
        "indefinite": grid - 0.7 * scipy.sparse.eye(900),
        "unsymmetric": graded @ (grid + scipy.sparse.diags([-0.5, 0.5], [-1, 1], (900, 900))),
        "singular": grid - scipy.sparse.diags(np.asarray(grid.sum(axis=1)).ravel()),
        "repeated columns": scipy.sparse.hstack([thin, 3 * thin[:, :50]])
        @ graded.tocsr()[:350, :350],
        "repeated rows": scipy.sparse.hstack([thin, 3 * thin[:, :50]]).T,
    }[kind]


@pytest.mark.parametrize(
    "kind",
    ["graded plate", "indefinite", "unsymmetric", "singular", "repeated columns", "repeated rows"],
)
def test_the_default_solves_hard_matrices_as_numpy_does(kind, device, tmp_path):
    a = hard_matrix(kind)
    b = np.cos(np.arange(a.shape[0]))
    scipy.io.mmwrite(str(tmp_path / "a.mtx"), a, precision=17)
    scipy.io.mmwrite(str(tmp_path / "b.mtx"), b[:, None], precision=17)
    regular = kind in ("graded plate", "indefinite", "unsymmetric")
    expected = (
        np.linalg.solve(a.toarray(), b)
        if regular
        else np.linalg.lstsq(a.toarray(), b, rcond=None)[0]
    )
    x = solution(tmp_path / "a.mtx", tmp_path, tmp_path / "b.mtx", "--device", device)
    assert np.linalg.norm(x - expected) < 1e-7 * np.linalg.norm(expected)
