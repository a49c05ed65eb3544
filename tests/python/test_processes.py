"""Threads, processes, signals and memory limits."""

import concurrent.futures
import multiprocessing

import joblib
import numpy as np
import pytest
import threadpoolctl
from processes import run_python

import genhuber as gh

X = np.random.default_rng(0).standard_t(3, 600_000)


def all_shapes_of_work():
    weights = np.abs(X[::-1])
    return [
        gh.center(X),
        gh.center(X, scale=1.0),
        gh.center(X, gh.Huber(), weights=weights),
        gh.center(X, gh.LogExp(1, -1)),
        gh.center(X.reshape(20, -1), axis=0),
        gh.center(X.reshape(-1, 1000), axis=1),
        gh.group_center(X, np.arange(X.size) % 977)[1],
        gh.rolling_center(X[:50_000], 31),
        gh.LogCosh()(X, 0.0, weights=weights),
    ]


def test_the_thread_count_changes_no_bit():
    results = []
    for threads in (1, 2, 3):
        with threadpoolctl.threadpool_limits(threads, user_api="genhuber"):
            assert gh.get_num_threads() == threads
            results.append(np.hstack(all_shapes_of_work()).tobytes())
    assert results[0] == results[1] == results[2]


def test_threadpoolctl_sees_the_pool():
    (found,) = (pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "genhuber")
    assert (found["num_threads"], found["version"]) == (gh.get_num_threads(), gh.__version__)


def test_python_threads_share_an_array():
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert set(pool.map(gh.center, [X] * 16)) == {gh.center(X)}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore:.*fork:RuntimeWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_process_works_after_its_parent_used_the_pool(method):
    expected = gh.center(X)
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(gh.center, [X, X]).get(timeout=120) == [expected] * 2


def test_joblib():
    calls = [joblib.delayed(gh.center)(X, gh.Huber())] * 2
    assert joblib.Parallel(2)(calls) == [gh.center(X, gh.Huber())] * 2


@pytest.mark.parametrize(
    ("environment", "threads"),
    [
        ({"RAYON_NUM_THREADS": "5", "OMP_NUM_THREADS": "3"}, "5"),
        ({"OMP_NUM_THREADS": "3,1"}, "3"),
        ({"RAYON_NUM_THREADS": "0", "OMP_NUM_THREADS": "7"}, "7"),
    ],
)
def test_the_environment_sets_the_thread_count(environment, threads):
    assert run_python("print(gh.get_num_threads())", **environment) == threads


def test_a_bad_thread_count_is_refused():
    with pytest.raises(ValueError, match="n must be at least 1"):
        gh.set_num_threads(0)


@pytest.mark.parametrize(
    "call",
    [
        "gh.center(np.broadcast_to(x, (10**6, x.size)))",
        "gh.center(np.broadcast_to(x, (10**6, x.size)), axis=1)",
        "gh.group_center(np.broadcast_to(x[:, None], (x.size, 10**5)), np.arange(x.size) % 5)",
        "gh.rolling_center(np.broadcast_to(x, (100, x.size)), 10**5, gh.Piecewise())",
        "gh.Logistic().best_constant(np.broadcast_to(1.0, 10**15))",
        "gh.Logistic().best_constant(np.broadcast_to(0.0, 10**15))",
        "gh.Hinge()(np.broadcast_to(1.0, 10**15), 0.0)",
        "gh.CrossEntropy().best_constant(np.broadcast_to(1, 10**15))",
    ],
)
def test_ctrl_c_ends_a_call_that_would_take_hours(call):
    code = f"""
        import signal, threading
        x = np.random.default_rng(0).normal(size=10**6)
        threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
        try:
            {call}
        except KeyboardInterrupt:
            print(gh.center(np.arange(200_001)))
    """
    assert float(run_python(code)) == pytest.approx(100_000)


@pytest.mark.parametrize(
    "call",
    [
        "gh.center(huge, axis=0)",
        "gh.estimate(huge, axis=0)",
        "gh.rolling_center(huge, 3)",
        "gh.Huber().value(huge, 0.0)",
        "gh.centralizing_pair(huge, gh.Huber())",
        "gh.group_center(huge[0], np.broadcast_to(1.5, huge.shape[1]))",
    ],
)
def test_a_result_too_large_raises_memory_error(call):
    code = f"""
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))
        huge = np.broadcast_to(1.0, (3, 10**10))
        try:
            {call}
        except MemoryError:
            print(gh.center([1, 2, 3]))
    """
    assert run_python(code, OMP_NUM_THREADS="2") == "2.0"


@pytest.mark.parametrize("megabytes", [3, 5, 9, 70, 140])
def test_without_room_for_threads_a_call_runs_on_its_own(megabytes):
    code = f"""
        import resource
        x = np.arange(100_001.0)
        with open("/proc/self/statm") as sizes:
            used = int(sizes.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + {megabytes} * 10**6, -1))
        print(gh.center(x))
    """
    assert run_python(code, OMP_NUM_THREADS="4") == "50000.0"


def test_import_loads_nothing_heavy():
    heavy = {"astropy", "dask", "jax", "matplotlib", "pandas", "pint", "scipy", "sklearn", "torch"}
    assert run_python(f"import sys; print(*{heavy} & {{*sys.modules}})") == ""


def test_a_short_call_does_not_wait_for_a_long_one():
    code = """
        import os, threading, time
        gh.set_num_threads(1)
        x = np.arange(100_001.0)
        endless = np.broadcast_to(x, (10**8, x.size))
        threading.Thread(target=gh.center, args=[endless], daemon=True).start()
        time.sleep(0.5)
        print(gh.center(x), flush=True)
        os._exit(0)
    """
    assert float(run_python(code)) == pytest.approx(50_000)


def test_a_child_forked_amid_first_calls_works():
    code = """
        import os, threading, warnings
        warnings.simplefilter("ignore")
        stacks = [np.ones((depth, 600)) for depth in range(128, 0, -4)]
        work = lambda: all((gh.center(stack, axis=0) == 1).all() for stack in stacks)
        thread = threading.Thread(target=work)
        thread.start()
        children = [os.fork() or os._exit(not work()) for _ in range(8)]
        print({os.waitpid(child, 0)[1] for child in children})
    """
    assert run_python(code) == "{0}"


def test_the_thread_count_has_a_limit():
    with pytest.raises(ValueError, match="n must be at most 1024, not 1000000"):
        gh.set_num_threads(10**6)
    assert run_python("print(gh.get_num_threads())", RAYON_NUM_THREADS="1000000") == "1024"


def test_work_space_too_large_raises_memory_error():
    code = """
        import resource
        x = np.random.default_rng(0).normal(size=10**7)
        labels, classes = np.arange(x.size) % 3, [0, 10**7]
        gh.center(x)
        calls = [
            (50, lambda: gh.center(x, gh.Tukey(), scale=0.01)),
            (50, lambda: gh.centralizing_pair(x, gh.Huber())),
            (200, lambda: gh.CrossEntropy().best_constant(classes)),
            (300, lambda: gh.SoftmaxFocal().best_constant(classes)),
            (200, lambda: gh.spatial_center(x.reshape(2, -1))),
            (200, lambda: gh.whitened_center(x.reshape(-1, 10))),
            (450, lambda: gh.impurity.best_split(x, labels)),
        ]
        for megabytes, call in calls:
            with open("/proc/self/statm") as sizes:
                used = int(sizes.read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + megabytes * 10**6, -1))
            try:
                call()
                print("fits")
            except MemoryError:
                print("refused")
            resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
        print(gh.center([1, 2, 3]))
    """
    *outcomes, after = run_python(code, OMP_NUM_THREADS="2", MALLOC_ARENA_MAX="1").split()
    # The first four need more than they are left. The others may fit, and must not abort.
    assert (outcomes[:4], len(outcomes), after) == (["refused"] * 4, 7, "2.0")
