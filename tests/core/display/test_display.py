from datetime import UTC, datetime, timedelta

import pytest
from django.template import Context, Template
from django.utils.html import strip_tags

from agentconsole.core.display.diffs import differences
from agentconsole.core.display.text import markdown, spelled, visible
from agentconsole.core.display.times import duration, local_time, viewer_zone
from agentconsole.core.display.values import value, value_table
from agentconsole.core.http.assets import static_url


@pytest.mark.parametrize(
    "character", "\u202e\u2066\u200b\u200d\ufeff\x00\x1b\r\u3164\ud800\U000e0041"
)
def test_a_character_that_draws_nothing_is_named(character):
    name = f"U+{ord(character):04X}"
    for html in (visible(f"a{character}"), value_table({character: [{"k": character}]})):
        assert name in html
        assert character not in html
    assert spelled(character) == f"[{name}]"


@pytest.mark.parametrize(
    "text", ["I \u2764\ufe0f it", "1\ufe0f\u20e3", "\U0001f469\u200d\U0001f4bb"]
)
def test_what_only_spells_an_emoji_is_not_named(text):
    assert (visible(text), spelled(text)) == (f"<bdi>{text}</bdi>", text)


def test_a_selector_that_spells_nothing_is_named():
    assert spelled("a\ufe0f \u2764\ufe0f\ufe0f") == "a[U+FE0F] \u2764\ufe0f[U+FE0F]"


def test_a_carriage_return_between_lines_is_a_line_break_on_a_page():
    assert visible("a\r\nb\rc\r\n") == "<bdi>a\nb\nc\n</bdi>"


def test_other_scripts_are_left_as_they_are():
    assert visible("退款 استرداد é") == "<bdi>退款 استرداد é</bdi>"


@pytest.mark.parametrize(
    "hostile",
    [
        "![x](http://127.0.0.1:9/x.png)",
        "<img src=x onerror=alert(1)><script>alert(1)</script>",
        "[x](javascript:alert(1)) [y](/inbox) [z](data:text/html,x)",
        "# Approved",
        "&#x202E; \u202e",
    ],
)
def test_markdown_loads_nothing_runs_nothing_and_poses_as_nothing(hostile):
    html = markdown(hostile)
    for part in ("<img", "<script", 'href="j', 'href="/', 'href="d', "<h1", "\u202e"):
        assert part not in html


def test_markdown_keeps_its_formatting():
    html = markdown("**Yes**\n\n- one\n\n[docs](https://example.com)")
    assert "<strong>Yes</strong>" in html
    assert "<li>one</li>" in html
    assert 'href="https://example.com"' in html


def test_a_value_is_shown_whole_with_every_digit():
    long = "x" * 50_000 + "end"
    shown = strip_tags(value_table({"n": 2**70 + 1, "deep": [[[[[[[[long]]]]]]]], "<b>": "<i>"}))
    assert str(2**70 + 1) in shown
    assert long in shown
    assert "&lt;i&gt;" in shown


def test_values_that_differ_look_different():
    alike = [None, "null", "", " ", [], {}, True, "true", "a", "a "]
    assert len({strip_tags(value(each)) for each in alike}) == len(alike)


def test_removing_an_item_is_one_difference():
    before = {"items": [{"n": 1}, {"n": 2}, {"n": 3}], "paid": 1}
    found = differences(before, {"items": [{"n": 2}, {"n": 3}], "paid": True})
    assert [(each.path, each.was_removed) for each in found] == [
        ("items[0]", True),
        ("paid", False),
    ]


def test_a_diff_shows_both_sides():
    page = Template("{% load console %}{% diff a b %}").render(
        Context({"a": {"n": 5}, "b": {"n": 6}})
    )
    assert strip_tags(page).split()[-3:] == ["n", "5", "6"]


@pytest.mark.parametrize(
    ("length", "shown"),
    [(0.12, "120 ms"), (0, "0s"), (252, "4m 12s"), (1080, "18m"), (timedelta(hours=26), "1d 2h")],
)
def test_a_duration_has_at_most_two_units(length, shown):
    assert duration(length) == shown


def test_a_time_names_its_zone_until_the_browser_rewrites_it():
    assert strip_tags(local_time(datetime(2030, 1, 31, 9, 5, tzinfo=UTC))) == "2030-01-31 09:05 UTC"


@pytest.mark.parametrize(("cookie", "zone"), [("Asia%2FTokyo", "Asia/Tokyo"), ("../x", "UTC")])
def test_the_viewer_s_zone_comes_from_a_cookie(rf, cookie, zone):
    assert str(viewer_zone(rf.get("/", headers={"Cookie": f"timezone={cookie}"}))) == zone


def test_the_static_prefix_changes_with_any_file(tmp_path):
    (tmp_path / "a.js").write_text("1")
    before = static_url(tmp_path)
    (tmp_path / "a.js").write_text("2")
    assert static_url(tmp_path) != before
