"""What `help`, `inspect` and tab completion show. The "core" cases need only NumPy."""

import importlib
import inspect
import pathlib
import typing

import pytest
from processes import run_python

import genhuber as gh

SUBMODULES = sorted(path.stem for path in pathlib.Path(gh.__file__).parent.glob("[a-z]*.py"))
every_module = pytest.mark.parametrize("name", ["core", *SUBMODULES])


def public_functions(name):
    """Each function and method that we define, with constructors."""
    module = gh if name == "core" else importlib.import_module(f"genhuber.{name}")
    for value in (getattr(module, each) for each in module.__all__):
        members = inspect.getmembers(value) if isinstance(value, type) else [("", value)]
        for key, member in members:
            is_public = key in ("__init__", "__call__") or not key.startswith("_")
            if is_public and inspect.isfunction(member):
                yield from [member] if member.__module__.startswith("genhuber") else []


@every_module
def test_signatures_are_readable(name):
    functions = list(public_functions(name))
    assert functions
    for function in functions:
        signature = inspect.signature(function)
        for parameter in signature.parameters.values():
            assert len(str(parameter)) <= 100, function
        # NumPy's aliases expand to hundreds of characters, unless annotations stay as text.
        assert "numpy." not in str(signature), function


@every_module
def test_each_function_shows_its_source(name):
    for function in public_functions(name):
        # A dataclass makes its constructor from a string.
        if function.__name__ != "__init__":
            assert f"def {function.__name__}(" in inspect.getsource(function)


def test_core_classes_show_their_source():
    for name in gh.__all__:
        if isinstance(value := getattr(gh, name), type):
            assert f"class {name}" in inspect.getsource(value)


def test_core_annotations_resolve():
    for function in public_functions("core"):
        assert typing.get_type_hints(function).keys() == function.__annotations__.keys()


def test_core_completes_the_submodules_and_imports_them_at_first_use():
    code = f"""
        import rlcompleter, sys
        assert set({SUBMODULES}) <= set(dir(gh)) and "genhuber.boosting" not in sys.modules
        print(rlcompleter.Completer({{"gh": gh}}).complete("gh.boo", 0), gh.boosting.__name__)
    """
    assert run_python(code) == "gh.boosting genhuber.boosting"


def test_core_help_works_without_the_extras():
    code = f"""
        import pydoc, sys
        for library in {{*{SUBMODULES}, "matplotlib", "narwhals"}}:
            sys.modules[library] = None
        assert "The robust center" in pydoc.plain(pydoc.render_doc(gh))
        try:
            gh.plot
        except AttributeError as error:
            print(error)
    """
    assert "genhuber[plot]" in run_python(code)
    assert not hasattr(gh, "centre")
