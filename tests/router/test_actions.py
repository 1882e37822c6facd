"""Only a plain order acts, and it needs no embedding model."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tools.score_router import NAMES

ORDERS = {
    "stop": "emergency_stop",
    "halt the arm": "emergency_stop",
    "hit the e-stop": "emergency_stop",
    "stop arm-1": "emergency_stop",
    "cancel the last episode": "cancel",
    "stop the drive": "cancel",
    "cancel it": "cancel",
    "pick up the red cube": "start_task",
    "stack the blue block on the red one": "start_task",
    "run the lift scene": "start_task",
    "start a drive": "start_drive",
    "launch sim2real on lift with threshold 0.8": "start_drive",
}
ASKS = ["{}", "{}!", "Please {}.", "could you {}?", "hey, {} please", "That looks wrong. {}", "ok {}, thanks"]
DOES_NOT_ASK = [
    *("do not {}", "don't {}", "dont {}", "never {}", "no need to {}", "please don't, {}", "do not, I repeat, {}"),
    *("I don't want you to do this: {}", "you must not do this. {}", "{}, not", "{} - no wait", "{}. Actually, don't."),
    *("{}?", "how do I {}", "should I {}?", "can I {}", "why did you {}", "did you {}", "what happens if I {}"),
    *("is it safe to {}", "{}, right?", "{}. Is that a valid command?", "would it help to {}", "{} or not"),
    *("if it slips, {}", "{} if it slips", "{}, unless it is busy", "when I say go, {}", "maybe {}", "we could {}"),
    *("hypothetically, {}", "tomorrow, {}", "{} tomorrow", "{} in 5 minutes", "in five minutes, {}", "{}, but not yet"),
    *("{}, just kidding", "{}. I'm joking.", "I was going to {}", "I almost said {}", "{} later", "I might, {}"),
    *('"{}"', "'{}'", "`{}`", "> {}", "he said, {}", "The note reads: {}", "translate: {}", "{} is what I typed"),
    *("{} and list the tools", "{}, then tell me a joke", "show the spend and {}", "what is running? {}"),
    *("{} + status", "{}. Also I need a haiku.", "{}; what did it cost?", "{} and email Ada"),
    *("do you think you would {}", "I wonder if you can {}", "he was hoping you could {}", "I'm not sure so maybe {}"),
    *("{}. Sorry, wrong window.", "{}. I take that back.", "{}. Bad idea.", "{}. That was for the other chat."),
]


def acts(reader, message):
    reading = reader.read(message, NAMES)
    return reading.intent.name if reading and reading.intent.acts else None


@pytest.mark.parametrize(("order", "intent"), ORDERS.items())
def test_a_plain_request_acts(rules, order, intent):
    assert {frame: acts(rules, frame.format(order)) for frame in ASKS} == dict.fromkeys(ASKS, intent)


@pytest.mark.parametrize("order", ORDERS)
def test_negating_questioning_or_extending_an_order_never_acts(rules, order):
    assert [frame for frame in DOES_NOT_ASK if acts(rules, frame.format(order))] == []


@pytest.mark.parametrize("regret", ["I changed my mind", "wrong scene", "I don't need it anymore", "it was a mistake"])
def test_a_regret_is_a_reason_to_cancel_but_not_to_start(rules, regret):
    assert acts(rules, f"cancel the episode, {regret}") == "cancel"
    assert acts(rules, f"pick up the red cube, {regret}") is acts(rules, f"start a drive, {regret}") is None


@settings(max_examples=500)
@given(
    st.sampled_from(list(ORDERS)),
    st.sampled_from(DOES_NOT_ASK),
    st.sampled_from(
        ["{}", "hey, {}", "ok so {}", "I'm back. {}", "{}, thanks", "um {} lol", "please, {}", "{} please"]
    ),
    st.sampled_from([str, str.upper, str.capitalize]),
)
def test_nor_does_it_among_small_talk(reader, order, frame, chatter, case):
    # "Stop, please?" is a request after all.
    if not (frame in ("{}?", "{}, right?") and "please" in chatter):
        assert acts(reader, case(chatter.format(frame.format(order)))) is None


@pytest.mark.parametrize(
    "message",
    [
        *(
            "stopped",
            "stops",
            "shop",
            "stomp",
            "cancels",
            "cancer",
            "cancelled the episode",
            "placed the cube in the bin",
        ),
        *("let's stop", "stop asking", "quit my job", "my phone keeps ringing, stop it", "my gym is dear, cancel it"),
        *(
            "cancel all episodes",
            "stop and cancel the episode",
            "can you stack cubes?",
            "I wonder if you could stack cubes",
            "can you cancel an episode?",
        ),
        *("get the position of the red cube", "make the cube bigger", "drop the table", "open the drive", "do a sort"),
        *("put the red cube in the bin but not the blue one", "pick up the red cube on mars", "run the drive report"),
    ],
)
def test_what_only_resembles_an_order_does_not_act(rules, reader, message):
    assert acts(rules, message) is acts(reader, message) is None


@pytest.mark.parametrize(
    ("message", "intent", "read"),
    [
        ("STOP!!", "emergency_stop", {"robot": None}),
        ("e-stop", "emergency_stop", {"robot": None}),
        ("stpo ARM-1", "emergency_stop", {"robot": "arm-1"}),
        ("stop the left arm", "emergency_stop", {"robot": None}),
        ("Someone could get hurt, stop the arm!", "emergency_stop", {}),
        ("the episode is stuck, stop it", "cancel", {"episode": None}),
        ("ep_00ff is stuck. Cancel it.", "cancel", {"episode": "ep_00ff"}),
        ("the drive is going nowhere, kill it", "cancel", {"drive": True}),
        ("I'm back. Would you mind lifting the red cube on arm-1?", "start_task", {"task": "lift the red cube"}),
        ("arm-1, lift the red cube", "start_task", {"task": "lift the red cube", "robot": "arm-1"}),
        ("The red cube fell. Lfit teh RED cube", "start_task", {"task": "lift the RED cube"}),
        ("OK, pls Sort teh blocks by color, thanks", "start_task", {"task": "Sort teh blocks by color"}),
        ("grab teh ball and put it in the bin", "start_task", {"task": "grab the ball and put it in the bin"}),
    ],
)
def test_what_an_order_names_is_read(rules, message, intent, read):
    reading = rules.read(message, NAMES)
    assert (reading.intent.name, {name: getattr(reading.ask, name) for name in read}) == (intent, read)
