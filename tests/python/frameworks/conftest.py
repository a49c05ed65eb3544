import jax
import pytest

# For `shard_map`.
jax.config.update("jax_num_cpu_devices", 2)

# Without the optimizer, the thousands of tiny programs here compile several times faster.
SETTINGS = ("jax_enable_x64", "jax_disable_most_optimizations")


@pytest.fixture(autouse=True)
def _jax_settings():
    for name in SETTINGS:
        jax.config.update(name, True)
    yield
    for name in SETTINGS:
        jax.config.update(name, False)


@pytest.fixture(autouse=True)
def _small_logits_take_the_path_of_large_ones(monkeypatch):
    """The other losses of logits cover the path that they leave."""
    monkeypatch.setattr("genhuber._autodiff.torch_softmax._LEAST_SIZE", 0)
