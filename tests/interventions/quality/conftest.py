import pytest

from interventions.quality.models import SpotCheck


@pytest.fixture
def drawn(queue):
    """`drawn()` makes a refund that a rule allows and draws, and gives its spot check."""
    queue.rules({"name": "small", "then": "allow", "spot_check": "100%", "max_error": "2%"})

    def drawn(amount="20", **options):
        return SpotCheck.objects.get(call__session=queue.refund(amount, **options))

    return drawn
