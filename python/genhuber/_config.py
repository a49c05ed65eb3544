"""Threads and the build's description."""

import abc
import contextlib

from . import _genhuber
from ._input.arrays import as_count


def set_num_threads(n: int) -> None:
    """Sets how many threads later calls use, from 1 to 1,024. Results do not depend on it.

    Examples
    --------
    >>> before = gh.get_num_threads()
    >>> gh.set_num_threads(1)
    >>> gh.get_num_threads()
    1
    >>> gh.set_num_threads(before)
    """
    if as_count(n, "n", least=1) > _genhuber.MAX_THREADS:
        raise ValueError(f"n must be at most {_genhuber.MAX_THREADS}, not {n}")
    _genhuber.set_num_threads(int(n))


def get_num_threads() -> int:
    """How many threads a call uses.

    It starts as ``RAYON_NUM_THREADS``, else ``OMP_NUM_THREADS``, else the number of cores.
    """
    return _genhuber.get_num_threads()


def show_config() -> None:
    """Prints the version, the SIMD level and the thread count."""
    print(f"genhuber {_genhuber.VERSION}")
    print(f"SIMD level: {_genhuber.SIMD_LEVEL}")
    print(f"threads: {get_num_threads()}")


with contextlib.suppress(ImportError):
    from threadpoolctl import LibController, register

    class _Controller(LibController, abc.ABC):  # type: ignore[misc]
        user_api = internal_api = "genhuber"
        filename_prefixes = ("_genhuber",)

        def get_num_threads(self) -> int:
            return get_num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            # A limit is meant for every library, and may be above ours.
            set_num_threads(min(num_threads, _genhuber.MAX_THREADS))

        def get_version(self) -> str:
            return _genhuber.VERSION

    register(_Controller)
