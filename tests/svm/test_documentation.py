import ast
import doctest
import inspect
import re

import pytest

from metersift import svm

PUBLIC = [getattr(svm, name) for name in svm.__all__ if name != "MercerWarning"]


@pytest.mark.parametrize("public", PUBLIC)
def test_every_parameter_is_documented_with_its_default(public):
    documented = dict(re.findall(r"^(\w+) : .*default=(.*)$", inspect.getdoc(public), re.MULTILINE))
    parameters = inspect.signature(public).parameters
    assert {name: ast.literal_eval(text) for name, text in documented.items()} == {
        name: parameter.default for name, parameter in parameters.items()
    }


@pytest.mark.parametrize("public", PUBLIC)
def test_the_example_runs(public):
    example = doctest.DocTestParser().get_doctest(public.__doc__, {}, public.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted
    assert not failed
