"""The digest of a constant that is computed on import."""

import pytest

from headrace.local.resume.constants import digest_of_constant


def settings(value):
    class Settings:
        rate = value

        def method(self): ...

    return Settings


@pytest.mark.parametrize(
    "holding", [settings, lambda value: lambda: value, lambda value: [{value, "a"}, settings, pytest]]
)
def test_it_follows_the_value_inside_a_class_a_closure_or_a_set(holding):
    assert digest_of_constant(holding(1)) == digest_of_constant(holding(1)) != digest_of_constant(holding(2))
