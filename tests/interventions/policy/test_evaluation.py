import pytest
from cel_expr_python import cel
from hypothesis import given, settings
from hypothesis import strategies as st

from agentconsole.runtime import bounded_validation
from interventions.policy.evaluation import ConditionFailed, holds
from interventions.policy.numbers import comparable


def judge(condition, a=None, b=None):
    return holds(condition, comparable({"a": a, "b": b}))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(*[st.decimals(-2000, 2000, places=2)] * 2, *[st.sampled_from([str, float])] * 2)
def test_two_amounts_compare_as_numbers_whichever_of_them_is_text(a, b, write_a, write_b):
    a, b = a + 0, b + 0  # no negative zero
    expected = {"<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b, "==": a == b, "!=": a != b}
    found = {sign: judge(f"a {sign} b", write_a(a), write_b(b)) for sign in expected}
    assert found == expected


@pytest.mark.parametrize(
    ("condition", "a", "b"),
    [
        ("a > b", "1000.00", "900.00"),
        ("a > b", "50.00000000000000000001", "50"),
        ("a == 0 && a in [1, 0] && [a] == [0] && {'x': a} == {'x': 0}", "0.00", None),
        ("a.all(each, each > b)", ["1000", "10000"], "900"),
        ("a + b > 900", "0.00", "5000"),
        ("a - b == 100 && a * 2 == 2000 && b / a == 0.9 && a + 1 == 1001", "1000", "900"),
        ("a == '00421' && a != b && a.startsWith('00') && a < 422", "00421", "00422"),
        ("a + '.' + b == '1.2' && 'v' + a == 'v1'", "1", "2"),
        ("a < b && a >= '2030'", "2030-01-31", "2030-02-01"),
        ("a < b && a != 0", "SKU100", "SKU200"),
        ("a != b", "12e45678", "12e45679"),
        ("double(a) / b > 0.5 && int(a / b) == 0 && a / b < 1", 900, 1000),
    ],
)
def test_a_numeral_is_a_number_and_other_text_is_text(condition, a, b):
    assert judge(condition, a, b)


@pytest.mark.parametrize(
    ("condition", "a", "b", "cause"),
    [
        *(
            ("a < b", text, "900.00", "text was used as a number")
            for text in ("1,000.00", " 1000", "", "N/A", "NaN", "-1e100000", "1_000")
        ),
        ("a < b", "$1000", "$900", "text was used as a number"),
        ("a < b", "1000 USD", "900 USD", "text was used as a number"),
        ("a == 1000", "1,000", None, "text was used as a number"),
        ("a == b", "100.0", "100.00", "same as numbers but differ as text"),
        ("a in b", "421", ["00421"], "same as numbers but differ as text"),
        ("a != 421", "00421", None, "same as numbers but differ as text"),
        ("a + b < 900", "100", "50", "add two numerals or join them"),
        ("a / b < 0.5", 900, 1000, "remainder of a division"),
        ("a < b", None, 1, "< cannot be applied to null and a number"),
        ("a < b", True, 2, "< cannot be applied to a boolean and a number"),
        ("a + b > 0", 2**62, 2**62, "out of range"),
    ],
)
def test_a_condition_that_could_be_read_in_two_ways_fails(condition, a, b, cause):
    with pytest.raises(ConditionFailed, match=cause):
        judge(condition, a, b)


@pytest.mark.parametrize(
    "condition",
    [
        "a.map(x, x + 1) == [2, 3] && a.filter(x, x != 1) == [2] && a.exists_one(x, x >= 2)",
        "a + [3] == [1, 2, 3] && a[0 + 1] == 2 && a[4 / 4] == 2 && 2 in a && !(true in a)",
        "'k' in b && b == {'k': null} && b.k == null && b != {'k': false} && 1 != true",
        "type(a) == list && type(1 + 1) == int && type(b) != string",
        "(1u + 2u) % 2u == 1u && 4u / 2u == 2u && b'a' + b'b' > b'a' && false < true",
        "timestamp('2030-01-01T00:00:00Z') + duration('1h') > timestamp('2030-01-01T00:30:00Z')",
        "duration('1h') + duration('1m') == duration('61m') && '_<_' + '@in' == '_' + '<_@in'",
        "b.missing > 1 || true",
        " && ".join(f"a.map(x, x + {n})[0] == {n + 1}" for n in range(20)),
    ],
    ids=range(9),
)
def test_everything_else_means_what_it_means_in_plain_cel(condition):
    values = {"a": [1, 2], "b": {"k": None}}
    plain = cel.NewEnv().compile(condition, disable_check=True).eval(data=values).value()
    assert (plain, holds(condition, values)) == (True, True)


def test_comparisons_without_end_run_out_of_time(monkeypatch):
    monkeypatch.setattr(bounded_validation, "SECONDS", 0.01)
    with pytest.raises(ConditionFailed, match="too many steps"):
        judge("a.all(x, x in a)", [str(n) for n in range(1000)] + list(range(1000, 1500)))
