"""The pool on recorded workloads, and as the allocator of PyTorch and CuPy."""

import importlib.util
import textwrap

import pytest
from programs import info, run, run_json, run_python


@pytest.mark.parametrize("source", ["slabs", "growable"])
def test_replay_counts_what_a_trace_requests(source, device):
    trace = "# a note\na 1 5000000\na 2 300\nf 1\na 1 4000000\n"
    got = run_json("keel-bench", "replay", "-", "--pool", source, "--device", device, input=trace)
    assert got["requested_peak"] == 5000300 and got["reserved_peak"] == 6 << 20
    assert got["driver_calls"] == 1 and got["repeat_driver_calls"] == 0


def test_replay_refuses_a_wrong_trace():
    done = run("keel-bench", "replay", "-", input="a 1 10\nf 2\n", status=1)
    assert "standard input:2: block 2 is not live" in done.stderr


def test_a_wrong_pool_variable_is_named():
    done = run("bundle_adjust", "--points", 100, env={"KEEL_POOL": "heap"}, status=1)
    assert 'KEEL_POOL: "heap" is not a pool source' in done.stderr


def needs(module):
    if info()["cuda_unavailable"] or not importlib.util.find_spec(module):
        pytest.skip(f"it needs a GPU and {module}")


def with_allocators(code):
    run_python("from keel import allocators\nimport pytest\n" + textwrap.dedent(code))


def test_python_sees_settings_statistics_and_errors():
    with_allocators("""
        allocators.configure("cpu", "growable", 1 << 30)
        assert allocators.stats("cpu") == allocators.Stats("growable", *[0] * 8)
        with pytest.raises(RuntimeError, match="not a pool source"):
            allocators.configure("cpu", "heap")
        with pytest.raises(RuntimeError, match="cuda:99"):
            allocators.stats(99)
    """)


def test_pytorch_allocates_from_the_pool():
    needs("torch")
    with_allocators("""
        import torch
        allocators.use_with_torch()
        x = torch.ones(1 << 20, device="cuda")
        assert allocators.stats().requested_bytes == 4 << 20 and torch.empty(0).cuda().numel() == 0

        with pytest.raises(torch.OutOfMemoryError, match=f"{1 << 44} bytes requested"):
            torch.empty(1 << 44, dtype=torch.uint8, device="cuda")

        # A side stream still reads x when it is freed and its size is asked for again.
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            torch.cuda._sleep(10**8)
            copy = x + 0
        x.record_stream(side)
        del x
        x = torch.zeros(1 << 20, device="cuda")
        torch.cuda.synchronize()
        assert copy.sum().item() == 1 << 20

        # A graph's temporaries are freed in the capture, and must survive all that follows.
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=side):
            y = (x + 1) * (x + 2)
        torch.cuda.empty_cache()
        with torch.cuda.stream(side):
            others = [torch.full_like(x, 7) for _ in range(8)]
        x.fill_(3)
        torch.cuda.synchronize()
        graph.replay()
        assert (y == 20).all() and all((other == 7).all() for other in others)

        del x, y, copy, others, graph
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
        assert allocators.stats().requested_bytes == 0
    """)


def test_cupy_allocates_from_the_pool():
    needs("cupy")
    with_allocators("""
        import cupy
        allocators.use_with_cupy()
        x = cupy.ones(1 << 20)
        assert allocators.stats().requested_bytes == 8 << 20 and cupy.empty(0).size == 0

        with pytest.raises(cupy.cuda.memory.OutOfMemoryError, match=f"{1 << 44} bytes requested"):
            cupy.empty(1 << 44, dtype="u1")

        assert ((x + 1) * (x + 2) == 6).all()
        cupy.cuda.Device().synchronize()
        with cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            y = (x + 1) * (x + 2)
            graph = stream.end_capture()
            others = [cupy.full_like(x, 7) for _ in range(8)]
            x.fill(3)
            graph.launch(stream)
            assert (y == 20).all() and all((other == 7).all() for other in others)
        del stream
        del y, others  # their stream is gone
        assert allocators.stats().requested_bytes == 8 << 20
    """)


@pytest.mark.parametrize("source", ["growable", "driver", "debug"])
def test_views_work_from_every_source_of_memory(source, device):
    """The last is plain allocation, which is all that a GPU without pools has."""
    tests = ["views_equal", "the_view_of", "--device", device.split(":")[0]]
    assert "2 passed" in run("keel-tests", *tests, env={"KEEL_POOL": source}).stdout
