"""keel solve, against published answers and SciPy."""

import io
import re

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from programs import data, info, read_chart, run, run_json, table, until_terminal_shows

BANNER = "%%MatrixMarket matrix coordinate real general\n"
CLEAN = BANNER + "3 2 4\n1 1 1.5\n2 2 -250\n3 1 1\n3 2 2\n"


def dense(path):
    return scipy.sparse.coo_matrix(scipy.io.mmread(path, spmatrix=False)).toarray()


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

    a = scipy.sparse.csr_matrix(scipy.io.mmread(files[0], spmatrix=False))
    b = dense(files[1]).ravel() if len(files) > 1 else np.ones(a.shape[0])
    x = dense(tmp_path / "x.mtx").ravel()
    assert got["converged"] and got["device"] == device
    for norm in (got["solution_norm"], np.linalg.norm(x)):
        assert norm == pytest.approx(float(answer["solution_norm"]), rel=1e-8)
    for norm in (got["residual_norm"], np.linalg.norm(b - a @ x)):
        assert norm == pytest.approx(float(answer["residual_norm"]), abs=1e-8 * np.linalg.norm(b))


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize("form", [np.array, scipy.sparse.coo_matrix])
def test_what_scipy_writes_is_solved_as_numpy_does(form, symmetry, tmp_path):
    a = np.random.default_rng(1).normal(size=(6, 6))
    a = {"general": a[:, :4], "symmetric": a + a.T, "skew-symmetric": a - a.T}[symmetry]
    scipy.io.mmwrite(str(tmp_path / "a.mtx"), form(a), symmetry=symmetry)
    expected = np.linalg.lstsq(a, np.ones(6), rcond=None)[0]
    np.testing.assert_allclose(solution(tmp_path / "a.mtx", tmp_path), expected, rtol=1e-9)


def test_a_bad_file_leaves_the_old_output(tmp_path):
    old = tmp_path / "x.mtx"
    old.write_text("old")
    done = run("keel", "solve", "-", "-o", old, "--json", input=CLEAN[:-3], status=1)
    assert "standard input:" in done.stderr and done.stdout == "" and old.read_text() == "old"


def test_an_output_that_cannot_be_written_is_refused_before_reading(tmp_path):
    done = run("keel", "solve", tmp_path / "none.mtx", "-o", tmp_path / "no" / "x.mtx", status=1)
    assert "x.mtx: cannot write: No such file" in done.stderr


@pytest.mark.parametrize("form", [np.array, scipy.sparse.coo_matrix])
@pytest.mark.parametrize("name", ["x.mtx", "x.mtx.gz"])
def test_each_column_of_b_gives_one_of_x(form, name, device, tmp_path):
    random = np.random.default_rng(2)
    a, b = random.normal(size=(9, 4)), random.normal(size=(9, 3)) * [1, 0, 1e8]
    scipy.io.mmwrite(str(tmp_path / "a.mtx"), a, precision=17)
    scipy.io.mmwrite(str(tmp_path / "b.mtx"), form(b), precision=17)
    files = [tmp_path / "a.mtx", tmp_path / "b.mtx", "-o", tmp_path / name]
    got = run_json("keel", "solve", *files, "--device", device)
    expected = np.linalg.lstsq(a, b, rcond=None)[0]
    np.testing.assert_allclose(dense(tmp_path / name), expected, rtol=1e-10)
    assert got["residual_norm"] == pytest.approx(np.linalg.norm(b - a @ expected))
    assert got["solution_norm"] == pytest.approx(np.linalg.norm(expected))


def test_x_reads_back_bit_for_bit_in_scipy(tmp_path):
    b = np.random.default_rng(3).normal(size=(200, 1)) * 10.0 ** np.arange(-100, 100)[:, None]
    scipy.io.mmwrite(str(tmp_path / "a.mtx"), scipy.sparse.eye(200))
    text = "%%MatrixMarket matrix array real general\n200 1\n" + "\n".join(map(str, b.ravel()))
    done = run("keel", "solve", tmp_path / "a.mtx", "-", "--method", "lu", "-o", "-", input=text)
    assert (scipy.io.mmread(io.StringIO(done.stdout), spmatrix=False) == b).all()


def test_convergence_is_drawn_under_any_file_name(tmp_path):
    path, plot = tmp_path / "<a & \udcff é>.mtx", tmp_path / "plot.svg"
    with path.open("wb") as file:
        scipy.io.mmwrite(file, second_difference(4000))
    got = run_json("keel", "solve", path, "--method", "cg", "--plot", plot)
    labels, points = read_chart(plot)
    assert got["iterations"] >= 2000 and f"{tmp_path}/<a & \ufffd é>.mtx" in labels
    assert 500 <= len(points) <= 1024 and points == sorted(points, key=lambda p: p[0])
    assert points[-1][1] > points[0][1] + 100  # down the page


def test_a_long_solve_shows_progress_on_a_terminal(tmp_path):
    scipy.io.mmwrite(str(tmp_path / "a.mtx"), second_difference(200000))
    shown = until_terminal_shows("iteration", "keel", "solve", tmp_path / "a.mtx", "--device=cpu")
    assert re.search(r"\rcolumn 1 of 1: cg, iteration \d+, residual", shown)


def test_a_size_that_cannot_fit_is_refused_at_once():
    if info()["devices"][0]["memory_bytes"] > 560 << 30:
        pytest.skip("it would fit in this machine")
    done = run("keel", "solve", "-", input=BANNER + "2000000000 2000000000 1\n1 1 1\n", status=1)
    assert "takes about 566.2 GiB" in done.stderr


def test_right_hand_side_of_another_size_is_refused(tmp_path):
    (tmp_path / "b.mtx").write_text("%%MatrixMarket matrix array real general\n2 1\n1\n2\n")
    done = run("keel", "solve", "-", tmp_path / "b.mtx", input=CLEAN, status=1)
    assert "b.mtx: b is 2 by 1, but - needs 3 rows" in done.stderr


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
