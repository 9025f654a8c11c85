from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from interventions.schema_form.dates import read_date, read_moment
from interventions.schema_form.numbers import Unreadable, read_number


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" 1200.50 ", "1200.50"),
        ("1,200.50", "1200.50"),
        ("1.200,50", "1200.50"),
        ("1 200,50", "1200.50"),
        ("1\u202f200,5", "1200.5"),
        ("1'200.50", "1200.50"),
        ("1 200", "1200"),
        ("1,200,000", "1200000"),
        ("1.200.000", "1200000"),
        ("1,20,000.25", "120000.25"),
        ("12,5", "12.5"),
        ("0,125", "0.125"),
        ("1234.567", "1234.567"),
        (".5", "0.5"),
        ("\u22125", "-5"),
        ("-0", "0"),
        ("\uff11\uff12\uff0e\uff15", "12.5"),
        ("١٢٣", "123"),
        ("9007199254740993" * 3, "9007199254740993" * 3),
    ],
)
def test_a_number_is_read_as_people_type_it(typed, meant):
    assert format(read_number(typed), "f") == meant


@pytest.mark.parametrize(
    "typed",
    [
        "1,200",
        "1.200",
        "12 34",
        "1,2,3",
        "1.2.3",
        "1,200.5.0",
        "$5",
        "5k",
        "1e3",
        "5²",
        "½",
        "-",
        "NaN",
    ],
)
def test_a_number_that_could_be_misread_is_refused(typed):
    with pytest.raises(Unreadable):
        read_number(typed)


def test_an_ambiguous_number_is_refused_with_both_ways_to_type_it():
    with pytest.raises(Unreadable, match=r"Type 1250 or 1\.25$"):
        read_number("1,250")
    with pytest.raises(Unreadable, match=r"Type 1255 or 1\.2550$"):
        read_number("1.255")


def test_three_decimals_are_decimals_where_the_proposal_had_three():
    assert read_number("1.255", replacing="1.125") == Decimal("1.255")


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.integers(0, 5).flatmap(lambda n: st.decimals(-(10**12), 10**12, places=n)),
    st.sampled_from([",.", ".,", " ,", " .", "'."]),
    st.booleans(),
)
def test_no_country_s_way_of_writing_a_number_is_ever_misread(number, marks, grouped):
    typed = format(number, ",f" if grouped else "f").translate(str.maketrans(",.", marks))
    try:
        assert read_number(typed) == number
    except Unreadable:
        assert typed[-4] in ".,"


@pytest.mark.parametrize(
    "typed",
    [
        *("2030-03-24", " 2030/3/24 ", "2030年3月24日", "24.03.2030", "3/24/2030"),
        *("24 March 2030", "Mar 24th, 2030", "24-Mar-2030"),
    ],
)
def test_a_date_is_read_as_people_type_it(typed):
    assert read_date(typed) == date(2030, 3, 24)


@pytest.mark.parametrize(
    ("typed", "why"),
    [
        ("03/04/2030", "2030-03-04 or 2030-04-03"),
        ("24/03/30", "whole year"),
        ("2030-02-30", "no such date"),
        ("tomorrow", "Type a date"),
    ],
)
def test_a_date_that_could_be_misread_is_refused(typed, why):
    with pytest.raises(Unreadable, match=why):
        read_date(typed)


@pytest.mark.parametrize(
    "typed", ["2030-03-24T14:30:00Z", "24 March 2030, 2:30 pm UTC", "2030-03-24 15:30 +01:00"]
)
def test_a_time_is_read_with_its_zone(typed):
    assert read_moment(typed, needs_zone=True) == datetime.fromisoformat("2030-03-24T14:30Z")


def test_a_zone_is_never_assumed():
    with pytest.raises(Unreadable, match="time zone"):
        read_moment("2030-03-24 14:30", needs_zone=True)
