import pytest
from hypothesis import given
from hypothesis import strategies as st

from wakeline.router.rules import read

GROUNDED = {
    "status pls": "status",
    "What's going on right now?": "status",
    "how did the last episode go?": "episode_status",
    "status of ep_0123abcd": "episode_status",
    "Please put the red cube in the bin.": "start_task",
    "lift the red cube on arm-1": "start_task",
}


@pytest.mark.parametrize(("message", "intent"), GROUNDED.items())
def test_whole_turns_are_grounded(message, intent):
    assert read(message, {"arm-1"}).intent == intent


@given(
    st.sampled_from(list(GROUNDED)),
    st.sampled_from(
        ["do not {}", "why did you {}", "{} and what did it cost", "{} unless it is raining", "{} on Tuesday"]
    ),
)
def test_nothing_in_a_turn_is_dropped(message, frame):
    assert read(frame.format(message), {"arm-1"}) is None
