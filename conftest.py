"""Gives the docstring examples their imports."""

import numpy as np
import pytest

import genhuber as gh


@pytest.fixture(autouse=True)
def _docstring_names(doctest_namespace):
    doctest_namespace.update(gh=gh, np=np)
