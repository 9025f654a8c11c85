from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import DatabaseError, connection, transaction
from django.db.models import Q

from agentconsole.audit import keys, triggers
from agentconsole.audit.chain import record
from agentconsole.audit.erasure import ERASED, erase_details
from agentconsole.audit.hashing import hash_of
from agentconsole.audit.models import Details, Entry
from agentconsole.audit.verification import Head, verify


@contextmanager
def triggers_lifted():
    """What someone with the rights of the tables' owner can do."""
    triggers.lift()
    try:
        yield
    finally:
        triggers.install()


@pytest.fixture
def chain(db):
    for number in range(1, 7):
        record("thing.done", by="olga", subject=f"Thing {number}", details={"amount": number})


def tamper(*statements):
    with triggers_lifted(), connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement.replace("@", "console_audit_"))


def swap(table, column):
    moves = ((3, 99), (4, 3), (99, 4))
    return [f"UPDATE @{table} SET {column} = {to} WHERE {column} = {was}" for was, to in moves]


@pytest.mark.parametrize(
    ("statements", "finding"),
    [
        (["UPDATE @entry SET actor = 'omar' WHERE seq = 3"], "Entry 3 was edited."),
        (["UPDATE @entry SET at = '2020-01-01 00:00:00' WHERE seq = 6"], "Entry 6 was edited."),
        (
            ["""UPDATE @details SET data = '{"amount":0}' WHERE entry_id = 2"""],
            "Entry 2 was edited",
        ),
        (["UPDATE @details SET data = 'not JSON' WHERE entry_id = 2"], "Entry 2 was edited"),
        (["UPDATE @details SET customer_id = 'c' WHERE entry_id = 5"], "Entry 5 was edited"),
        (["DELETE FROM @entry WHERE seq = 1"], "Entry 1 was removed."),
        (["DELETE FROM @entry WHERE seq = 4"], "Entry 4 was removed."),
        (
            ["DELETE FROM @entry WHERE seq = 5", "UPDATE @entry SET seq = 5 WHERE seq = 6"],
            "Entry 5 does not follow the entry before it",
        ),
        (["DELETE FROM @details WHERE entry_id = 4"], "Entry 4 lost its details"),
        ([*swap("entry", "seq"), *swap("details", "entry_id")], "Entry 3 was reordered"),
    ],
)
def test_verification_names_the_place_of_tampering(chain, visitors, statements, finding):
    tamper(*statements)
    done = visitors.command("audit", "verify")
    assert done.exit_code == 1
    assert finding in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_cut_tail_shows_against_a_head_saved_in_a_file(chain, visitors, tmp_path, encoding):
    saved = tmp_path / "heads.txt"
    saved.write_text(visitors.command("audit", "head").stdout + "\n", encoding, newline="\r\n")
    tamper("DELETE FROM @entry WHERE seq > 4", "DELETE FROM @details WHERE entry_id > 4")

    assert visitors.command("audit", "verify").stdout == "The chain is whole: 4 entries.\n"
    done = visitors.command("audit", "verify", "--heads", saved)
    assert done.exit_code == 1
    assert "Entry 5 is missing: the tail was cut, for a saved head is at entry 6" in done.stderr


def test_a_cut_tail_still_shows_once_the_chain_has_grown_back(chain):
    assert not verify().fault
    tamper("DELETE FROM @entry WHERE seq = 6", "DELETE FROM @details WHERE entry_id = 6")
    record("thing.done", by=None)
    assert verify().finding == "Entry 6 differs from a saved head: the chain was rewritten."


def test_a_file_with_a_bad_head_is_refused_by_its_line(chain, visitors, tmp_path):
    saved = tmp_path / "heads.txt"
    saved.write_text(f"{Head.current()}\n6:abc\n")
    assert "heads.txt:2: A head is" in visitors.command("audit", "verify", "--heads", saved).stderr


def test_rehashing_an_edit_takes_the_key(chain):
    forged = Entry.objects.get(seq=6)
    forged.actor = "omar"
    forged.hash = hash_of(forged, keys.ChainKey.derived_from("a guess"))
    with triggers_lifted():
        forged.save()
    assert verify().finding == "Entry 6 was edited."


@pytest.mark.parametrize(
    "change",
    [
        lambda: Entry.objects.update(actor="omar"),
        lambda: Entry.objects.filter(seq=6).delete(),
        lambda: Details.objects.update(subject=""),
    ],
)
def test_the_database_refuses_to_change_the_chain(chain, change):
    with pytest.raises(DatabaseError, match="append-only"):
        change()
    assert not verify().fault


def test_an_erasure_accounts_only_for_the_entries_that_it_lists(chain):
    erased = erase_details(Q(pk__in=[1, 2, 5]), ERASED, by=None, subject="", details={})
    assert erased.details.data["erased"] == [[1, 2], [5, 5]]
    assert not verify().fault

    Details.objects.filter(pk=3).delete()
    assert verify().broken_at == 3


def test_any_text_and_any_number_verify(db):
    odd = "nul \0, half \ud800, 退款"
    record(
        "a.b", by=odd, subject=odd, agent=odd, details={odd: [float("nan"), 10**40, 0.1], 1: odd}
    )
    assert not verify().fault
    assert Details.objects.get().data == {odd: ["NaN", 10**40, 0.1], "1": odd}


def test_an_entry_is_rolled_back_with_its_change_and_leaves_no_gap(chain):
    with transaction.atomic():
        record("thing.undone", by=None)
        transaction.set_rollback(True)
    assert record("thing.done", by=None).seq == 7


def test_entries_written_at_once_form_one_chain(db):
    def write(number):
        record("thing.done", by=None, subject=str(number))
        connection.close()

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(write, range(80)))
    check = verify()
    assert (check.fault, check.head_seq) == ("", 80)
