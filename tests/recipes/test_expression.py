import pytest
from hypothesis import given
from hypothesis import strategies as st

from metricdb import MetricDBError
from metricdb.recipes.expression import counters, evaluate, parse, render
from metricdb.recipes.intervals import Bounds, Evaluator

NAMES = ["a__x.sum", "b__y.avg.pct", "launch__z"]
trees = st.recursive(
    st.sampled_from(NAMES) | st.sampled_from([2.0, 2.5, 100.0]),
    lambda inner: st.tuples(st.sampled_from([*"+-*/", "min", "max"]), st.tuples(inner, inner)),
    max_leaves=8,
)


@given(trees)
def test_printing_and_parsing_are_inverse(tree):
    assert parse(render(tree)) == tree


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a - b - 1", 3),
        ("a - (b - 1)", 5),
        ("a / b / 3", 1),
        ("a / (b - 2)", 0),
        ("max(a, b, 7) * min(a, b)", 14),
        ("level(0)", 0),
        ("level(0.01)", 1),
        ("level(10)", 1),
        ("level(10.1)", 2),
        ("level(130)", 10),
    ],
)
def test_arithmetic(text, value):
    assert evaluate(parse(text), {"a": 6, "b": 2}) == value


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os')",
        "a ** 2",
        "a if b else c",
        "'x'",
        "a[0]",
        "level()",
        "a +",
        "(" * 500,
        "True",
        "1 + " * 9999 + "1",
    ],
)
def test_only_arithmetic_parses(text):
    with pytest.raises(MetricDBError):
        parse(text)


@pytest.mark.parametrize("values", [{"a": 1}, {"a": 1, "b": None}, {"a": 1, "b": float("nan")}])
def test_a_missing_value_is_an_error_and_never_zero(values):
    with pytest.raises(MetricDBError, match="no value for b"):
        evaluate(parse("a / b"), values)


def test_counters_come_once_in_reading_order():
    assert counters(parse("b__y.sum / (a__x.sum + b__y.sum)")) == ("b__y.sum", "a__x.sum")


def test_bounds_hold_whatever_the_counters_were():
    known = {"a": Bounds.around([5.0], [1.0]), "b": Bounds.around([1.5], [0.5])}
    found = Evaluator(known, 1)(parse("a / b - a"))
    assert (found.lows[0], found.highs[0]) == (4 / 2 - 6, 6 / 1 - 4)
