import jax
import pytest


@pytest.fixture(autouse=True)
def _double_precision_in_jax():
    jax.config.update("jax_enable_x64", True)
    yield
    jax.config.update("jax_enable_x64", False)
