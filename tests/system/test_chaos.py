"""Short, seeded runs of what `make chaos` does at length."""

from tests.chaos import chaos


def test_no_promise_breaks_under_kills_and_pauses(tmp_path):
    report = chaos(tmp_path, episodes=50, faults=10, seed=1)
    assert report["broken"] == [] and report["between_claim_and_result"] >= 2


def test_without_claims_effects_are_repeated(tmp_path):
    report = chaos(tmp_path, episodes=10, faults=2, seed=1, claims=False)
    assert any("happened 2 times" in each for each in report["broken"])
