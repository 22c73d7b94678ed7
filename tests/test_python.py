"""The Python package, with the arrays of every library that is installed."""

import concurrent.futures
import gc
import sys
import textwrap
import threading
import types

import numpy as np
import pytest
import scipy.io
import scipy.sparse
import scipy.sparse.linalg
from programs import info, python_package, run_python

sys.path.insert(0, python_package())
import keel  # noqa: E402


def needs_gpu():
    if info()["cuda_unavailable"]:
        pytest.skip(info()["cuda_unavailable"])


@pytest.fixture(params=["numpy", "keel cpu", "torch cpu", "keel cuda", "torch cuda", "cupy cuda"])
def library(request):
    """Makes its dense and sparse arrays, and brings them back."""
    name, _, place = request.param.partition(" ")
    if place == "cuda":
        needs_gpu()
    made = types.SimpleNamespace(dense=np.asarray, sparse=lambda a: a, back=np.asarray)
    if name == "keel":
        made.dense, made.back = lambda a: keel.array(a, place), keel.Array.numpy
    if name == "torch":
        torch = pytest.importorskip("torch")
        made.dense, made.back = (
            lambda a: torch.as_tensor(a, device=place),
            lambda t: t.cpu().numpy(),
        )
        made.sparse = lambda a: made.dense(a.toarray()).to_sparse()
    if name == "cupy":
        cupy, sparse = pytest.importorskip("cupy"), pytest.importorskip("cupyx.scipy.sparse")
        made.dense, made.sparse, made.back = cupy.asarray, sparse.csr_matrix, cupy.asnumpy
    return made


def problem(rows=60, cols=20, *columns):
    random = np.random.default_rng(1)
    a = scipy.sparse.random(rows, cols, 0.3, random_state=1) + scipy.sparse.eye(rows, cols)
    return a.tocsr(), random.normal(size=(rows, *columns))


def best(a, b):
    return np.linalg.lstsq(a.toarray(), b, rcond=None)[0]


def second_difference(n):
    return scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n, n), format="csr")


@pytest.mark.filterwarnings("ignore:Sparse CSR tensor support")
@pytest.mark.parametrize("shape", [(60, 20), (20, 60), (60, 20, 3), (60, 20, 1)])
def test_x_is_right_and_of_the_kind_of_b(shape, library, device):
    a, b = problem(*shape)
    for matrix in (library.sparse(a), library.dense(a.toarray()), a):
        given = library.dense(b)
        result = keel.lstsq(matrix, given, device=device)
        assert type(result.x) is type(given) and result.converged and result.device == device
        assert str(getattr(result.x, "device", "")) == str(getattr(given, "device", ""))
        x = library.back(result.x)
        np.testing.assert_allclose(x, best(a, b), atol=1e-11)
        assert result.residual_norm == pytest.approx(np.linalg.norm(b - a @ x), abs=1e-12)


def test_products_and_precisions(library, device):
    a, y = problem(60, 20, 2)
    x = np.asfortranarray(y[:20])
    for a_type, x_type in [("f8", "f8"), ("f4", "f4"), ("f4", "f8"), ("f8", "f4")]:
        matrix = keel.Matrix(a.astype(a_type), device=device)
        for turned, dense, given in [(matrix, a, x), (matrix.T, a.T, y), (matrix, a, x[:, 0])]:
            expected = dense.astype(a_type) @ given.astype(x_type)
            got = library.back(turned @ library.dense(given.astype(x_type)))
            assert got.dtype == expected.dtype
            np.testing.assert_allclose(got, expected, atol=1e-5 if got.itemsize == 4 else 1e-13)


@pytest.mark.parametrize("form", ["coo", "csc", "bsr", "lil", "dok"])
def test_every_scipy_form(form):
    a, b = problem()
    np.testing.assert_allclose(keel.lstsq(a.asformat(form), b).x, best(a, b), atol=1e-11)


def test_every_way_that_numpy_holds_numbers():
    a, b = np.array([[2, 1], [0, 3], [1, 1]]), np.array([1, 2, 4])
    expected = np.linalg.lstsq(a, b, rcond=None)[0]
    ways = [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda v: v.astype(">f8"),
        lambda v: v.astype("f2"),
        lambda v: v[::-1].astype(float)[::-1],
        lambda v: np.repeat(v, 2, axis=0).astype(float)[::2],
        lambda v: np.frombuffer(b"." + v.astype(float).tobytes(), offset=1).reshape(v.shape),
    ]
    for way in ways:
        np.testing.assert_allclose(keel.lstsq(way(a), way(b)).x, expected, rtol=1e-12)


def test_duplicates_add_up_and_the_input_stays():
    a = scipy.sparse.csr_matrix(([1.0, 2, 3, 4], [1, 0, 1, 0], [0, 3, 4]), shape=(2, 2))
    np.testing.assert_allclose(keel.solve(a, [10, 4]).x, [1, 2])
    assert a.indices.tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 0), (3, 2)])
def test_a_matrix_of_nothing_gives_zeros(shape, device):
    for a in (np.zeros(shape), scipy.sparse.csr_matrix(shape)):
        assert keel.lstsq(a, np.ones(shape[0]), device=device).x.tolist() == [0] * shape[1]


def test_damping_a_guess_and_new_values(library, device):
    a, b = problem(20, 60)
    solver, guess, d = keel.Solver(a, device=device), np.arange(60.0), np.linspace(1, 2, 60)
    for damp, diagonal in [(2, 2 + 0 * d), (library.dense(d), d)]:
        expected = np.linalg.solve((a.T @ a).toarray() + np.diag(diagonal**2), a.T @ b)
        np.testing.assert_allclose(solver.lstsq(b, damp=damp).x, expected, atol=1e-10)
    x = library.back(solver.lstsq(library.dense(b), x0=library.dense(guess)).x)
    np.testing.assert_allclose(x, guess + best(a, b - a @ guess), atol=1e-10)
    solver.lstsq(b)
    solver.matrix.set_values(library.dense(4 * a.data))
    np.testing.assert_allclose(solver.lstsq(b).x, best(4 * a, b), atol=1e-11)


def test_scipy_takes_a_matrix_as_an_operator(device):
    a, b = problem()
    matrix = keel.Matrix(a, device=device)
    x = scipy.sparse.linalg.lsmr(matrix, b, atol=1e-14, btol=1e-14, maxiter=200)[0]
    np.testing.assert_allclose(x, best(a, b), atol=1e-10)
    np.testing.assert_allclose(scipy.sparse.linalg.aslinearoperator(matrix).T @ b, a.T @ b)
    np.testing.assert_allclose(b @ matrix, a.T @ b)
    np.testing.assert_allclose(np.eye(60) @ matrix, a.toarray())


def test_solve_raises_where_no_x_satisfies_the_system(device):
    singular = np.array([[1.0, 2], [2, 4]])
    np.testing.assert_allclose(keel.solve(singular, [5, 10], device=device).x, [1, 2])
    with pytest.raises(np.linalg.LinAlgError, match="does not satisfy A x = b"):
        keel.solve(singular, [5, 11], device=device)
    hilbert = 1 / (1 + np.add.outer(np.arange(8), np.arange(8)))
    np.testing.assert_allclose(keel.solve(hilbert, hilbert.sum(1), device=device).x, 1, rtol=1e-4)


def test_not_converging_raises_with_the_last_iterate(library, device):
    a, b = problem()
    with pytest.raises(keel.NotConverged, match="limit on iterations") as caught:
        keel.lstsq(a, library.dense(b), method="lsmr", max_iterations=2, device=device)
    result = caught.value.result
    assert not result.converged and result.iterations == 2
    assert np.linalg.norm(b - a @ library.back(result.x)) == pytest.approx(result.residual_norm)


EYE = np.eye(2)
BROKEN = scipy.sparse.csr_matrix(EYE)
BROKEN.indices[1] = 5


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: keel.lstsq(EYE, [1, 2, 3]), ValueError, r"\(2, 2\), but b has \(3,\)"),
        (lambda: keel.lstsq(EYE, [1j, 2]), TypeError, "b must be an array of real numbers"),
        (lambda: keel.lstsq(scipy.sparse.eye(2) * 1j, [1, 2]), TypeError, "A must be .* real"),
        (lambda: keel.lstsq(EYE, scipy.sparse.eye(2)), TypeError, "b must be an array"),
        (lambda: keel.lstsq(EYE, np.ma.array([1, 2], mask=[0, 1])), TypeError, "masked"),
        (lambda: keel.lstsq(EYE, 3), ValueError, "b must be a vector or a matrix"),
        (lambda: keel.lstsq([1, 2], [1, 2]), ValueError, "A must be a matrix"),
        (lambda: keel.lstsq(EYE, [1, np.nan]), keel.NumericError, "b holds a NaN"),
        (lambda: keel.lstsq(EYE * np.nan, [1, 2]), keel.NumericError, "A holds a NaN"),
        (lambda: keel.lstsq(BROKEN, [1, 2]), ValueError, r"entry 1 is at \(1, 5\)"),
        (lambda: keel.lstsq(EYE, [1, 2], method="magic"), ValueError, "not a method"),
        (lambda: keel.lstsq(EYE, [1, 2], x0=[1]), ValueError, "x0 has the shape"),
        (lambda: keel.lstsq(EYE, [1, 2], device="cuda:99"), keel.Unavailable, "cuda:99"),
        (lambda: keel.solve(np.ones((2, 3)), [1, 2]), ValueError, "needs a square matrix"),
        (lambda: keel.lstsq(keel.Matrix(EYE).T, [1, 2]), ValueError, "products alone"),
        (lambda: keel.Matrix(EYE).set_values([1, 2]), ValueError, "the matrix takes 4"),
        (lambda: keel.from_dlpack(np.ones(4)[::2]), BufferError, "contiguous"),
        (lambda: keel.from_dlpack(np.ones(4, "i4")), BufferError, "float32 or float64"),
        (lambda: keel.read_mtx("/no/such.mtx"), OSError, "cannot open"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.filterwarnings("ignore:Sparse CSR tensor support")
def test_inputs_that_need_gradients_are_refused():
    torch = pytest.importorskip("torch")
    eye, b = torch.eye(2), torch.ones(2, requires_grad=True)
    for a in (eye.clone(), eye.to_sparse(), eye.to_sparse_csr()):
        with pytest.raises(ValueError, match="A requires gradients"):
            keel.lstsq(a.requires_grad_(), b.detach())
    with pytest.raises(ValueError, match="b requires gradients"):
        keel.lstsq(eye, b)
    with torch.no_grad():
        assert keel.lstsq(eye, b).x.tolist() == [1, 1]


def test_scopes_choose_the_device_and_the_stream(device):
    assert keel.Device(device) in keel.devices() and keel.Device(device).memory_bytes > 0
    with keel.Device(device):
        assert keel.lstsq(EYE, [1, 2]).device == device
        with keel.Stream() as stream:
            assert keel.Matrix(EYE).stream is stream and stream.device == device
        assert keel.Matrix(EYE).stream is not stream
    assert keel.Matrix(EYE).device == "cpu"


def test_objects_give_their_memory_back(device):
    gc.collect()
    before = keel.allocators.stats(device).requested_bytes
    solver = keel.Solver(problem()[0], device=device)
    unused = solver.lstsq(keel.array(problem()[1], device)).x.__dlpack__()
    assert keel.allocators.stats(device).requested_bytes > before
    del solver, unused
    assert keel.allocators.stats(device).requested_bytes == before


def test_a_callback_sees_progress_and_its_exception_ends_the_solve(device):
    solver, b, seen = keel.Solver(second_difference(999), method="cg", device=device), [1] * 999, []
    result = solver.solve(b, callback=lambda *progress: seen.append(progress))
    assert seen[-1][:2] == ("cg", result.iterations) and seen[-1][2] < seen[0][2]
    with pytest.raises(ZeroDivisionError):
        solver.solve(b, callback=lambda *_: 1 / 0)
    with pytest.raises(ValueError, match="a callback cannot"):
        solver.solve(b, callback=lambda *_: solver.solve(b))
    assert solver.solve(b).converged


def test_ctrl_c_from_a_running_thread_stops_a_solve(device):
    """The solve would take hours, and the thread can send the signal only if the GIL is free."""
    code = f"""
        import os, signal, threading, keel, numpy, scipy.sparse
        a = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (2000000, 2000000))
        solver = keel.Solver(a, method="lsmr", device="{device}")
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            solver.lstsq(numpy.ones(2000000))
        except KeyboardInterrupt:
            print("stopped", solver.lstsq(numpy.zeros(2000000)).converged)
    """
    assert run_python(textwrap.dedent(code), timeout=120) == "stopped True\n"


def test_threads_may_share_a_solver_or_have_their_own(device):
    a, b = problem(300, 100, 8)
    shared, together = keel.Solver(a, method="lsmr", device=device), threading.Barrier(8)

    def solve(j):
        together.wait()
        return shared.lstsq(b[:, j]).x if j % 2 else keel.lstsq(a, b[:, j], device=device).x

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        np.testing.assert_allclose(np.array([*pool.map(solve, range(8))]).T, best(a, b), atol=1e-10)


def test_dlpack_shares_memory_with_numpy():
    for source in (np.arange(6.0), np.arange(6, dtype="f4").reshape(2, 3).T):
        shared = keel.from_dlpack(source)
        back = np.from_dlpack(shared)
        assert shared.address == source.ctypes.data == back.ctypes.data
        expected = source.copy()
        del source, shared
        assert (back == expected).all()


def test_gpu_arrays_keep_the_order_of_their_streams():
    needs_gpu()
    torch, cupy = pytest.importorskip("torch"), pytest.importorskip("cupy")
    matrix = keel.Matrix(2 * scipy.sparse.eye(1000), device="cuda")
    producer, consumer = torch.cuda.Stream(), cupy.cuda.Stream(non_blocking=True)
    for value in (1.0, 2.0, 3.0):  # the first round loads kernels, which waits
        with torch.cuda.stream(producer):
            x = torch.zeros(1000, dtype=torch.float64, device="cuda")
            torch.cuda._sleep(10**8)
            x += value
            direct = (matrix @ x).clone()
            torch.cuda._sleep(10**8)
            x += value
            shared = keel.from_dlpack(x)
        product = matrix @ shared
        with consumer:
            y = cupy.from_dlpack(product)
            assert (y == 4 * value).all()
        assert shared.address == x.data_ptr() and y.data.ptr == product.address
        producer.synchronize()
        assert (direct == 2 * value).all() and torch.from_dlpack(product).data_ptr() == y.data.ptr
    with keel.Stream(borrow=producer) as borrowed:
        assert keel.Matrix(EYE).stream.native == producer.cuda_stream == borrowed.native


def test_files_read_as_in_scipy(tmp_path):
    for a in (problem()[0], scipy.sparse.csr_matrix((2, 3))):
        scipy.io.mmwrite(str(tmp_path / "a.mtx"), a, precision=17)
        assert (keel.read_mtx(tmp_path / "a.mtx").toarray() == a.toarray()).all()


@pytest.mark.parametrize("intercept", [False, True])
def test_a_large_scalar_matrix_with_or_without_a_full_column(intercept, device):
    random, rows = np.random.default_rng(3), 300000
    columns = random.integers(1, 50000, (rows, 4))
    columns[:, 0] *= not intercept
    places = np.repeat(np.arange(rows), 4), columns.ravel()
    a = scipy.sparse.csr_matrix((random.normal(size=4 * rows), places))[:, int(not intercept) :]
    x = random.normal(size=a.shape[1])
    for method in ("lsmr", "cgnr"):
        np.testing.assert_allclose(
            keel.lstsq(a, a @ x, method=method, device=device).x, x, atol=1e-8
        )


@pytest.mark.parametrize("spread", ["scattered", "wide and scattered", "clustered", "heavy"])
def test_a_large_matrix_is_solved_however_its_entries_spread(spread, device):
    """Each takes another way through a GPU's cache. The CPU has no need of such sizes."""
    rows = 6_000_000 if device != "cpu" else 60_000
    cols = rows // (2 if spread == "wide and scattered" else 30)
    random = np.random.default_rng(1)
    in_order = np.arange(rows) * cols // rows
    second = {"clustered": (in_order + 1) % cols, "heavy": 0 * in_order}.get(
        spread, random.integers(0, cols, rows)
    )
    first = random.permutation(in_order) if "scattered" in spread else in_order
    values = np.column_stack([np.ones(rows), random.uniform(-0.01, 0.01, rows)]).ravel()
    places = np.repeat(np.arange(rows), 2), np.column_stack([first, second]).ravel()
    a = scipy.sparse.csr_array((values, places))
    x, y = random.normal(size=cols), random.normal(size=rows)

    matrix = keel.Matrix(a, device=device)
    for _ in range(2):  # before and after the product that may store the transpose
        assert abs(keel.lstsq(matrix, a @ x).x - x).max() < 1e-9
        assert abs(matrix.T @ y - a.T @ y).max() < 1e-9
