"""Tests whether a rule errs more than its limit, in a way that may be repeated after every verdict.

A confidence bound is built for one look. Looked at after each verdict, it would sooner or later
demote a rule that is at its limit. This test weighs "the odds of an error are higher than the
limit's, from some draw on" against "they never are". While the rule keeps to its limit, that
likelihood ratio is a supermartingale, so by Ville's inequality the chance that it ever reaches
1 / RISK is at most RISK.
"""

import math
from collections.abc import Sequence

RISK = 0.05

# How many times higher the odds may be: from an eighth more, to 65 times as high.
_ODDS_RATIOS = tuple(1 + 2.0**power for power in range(-3, 7))


def shows_more_than(limit: float, wrong: Sequence[int]) -> bool:
    """Return True if these errors show a rate above `limit`.

    `wrong` holds the places, counted from 1 in the order of the draw, of the calls marked wrong.
    Every other draw counts as right, even one that nobody has checked. That can only lower the
    ratio, so the order in which reviewers pick their checks cannot demote a good rule.
    """
    if limit == 0:
        return bool(wrong)
    # Half of the weight is on a rule that was bad from its first draw. The rest is spread over the
    # later draws, so that a long clean record does not hide a rule that has turned bad.
    ratios, last = [0.5] * len(_ODDS_RATIOS), 0
    for place in wrong:
        turned_here = 0.5 / (place * (place + 1))
        for index, odds in enumerate(_ODDS_RATIOS):
            if_right = 1 / (1 + limit * (odds - 1))
            before = ratios[index] * if_right ** (place - last - 1)
            ratios[index] = (before + turned_here) * odds * if_right
        if math.fsum(ratios) / len(ratios) >= 1 / RISK:
            return True
        last = place
    return False
