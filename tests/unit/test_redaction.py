import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wakeline.domain.calls import CallStatus
from wakeline.domain.episode.events import CallFinished, ModelAnswered
from wakeline.domain.models import Usage
from wakeline.redaction import Redactor


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("I sent Bearer abc123def456ghi789 to it", "I sent Bearer [redacted] to it"),
        ("postgres://ada:hunter2@db/x", "postgres://ada:[redacted]@db/x"),
        ('{"k":"sk-proj-abcdefghij0123456789"}', '{"k":"[redacted]"}'),
        ('{"k":"one\\nsk-proj-abcdefghij0123456789"}', '{"k":"one\\n[redacted]"}'),
        ("wl_" + "a-Z_9" * 9, "[redacted]"),
        ("-----BEGIN RSA PRIVATE KEY-----\nMIIB+/==\n-----END RSA PRIVATE KEY----- ok", "[redacted] ok"),
        ("eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.c2lnbmF0dXJl", "[redacted]"),
    ],
)
def test_well_known_shapes_go(text, left):
    assert Redactor().text(text) == left
    assert Redactor().message(CallFinished(1, text)).content == left


@pytest.mark.parametrize(
    "text",
    [
        "the bearer responsibilities",
        "task-0123456789-0123456789-abc",
        "http://host:8080/a@b",
        "used 1234 tokens",
        "ollama",
    ],
)
def test_ordinary_text_stays(text):
    assert Redactor(["ollama"]).text(text) == text


def test_counts_tags_and_statuses_stay():
    redactor = Redactor(["12345678", "cancelled", "ModelAnswered"])
    events = [ModelAnswered("pin 12345678", Usage(12345678)), CallFinished(1, "Cancelled", CallStatus.CANCELLED)]
    assert redactor.message(events) == [
        ModelAnswered("pin [redacted]", Usage(12345678)),
        CallFinished(1, "[redacted]", CallStatus.CANCELLED),
    ]


def test_a_literal_goes_in_any_letter_case():
    assert Redactor(["Projekt Über"]).message(["PROJEKT ÜBER", "projekt über"]) == ["[redacted]"] * 2
    assert Redactor(["Projekt Über"]).message(["projekt über"]) == ["[redacted]"]


@given(st.text(min_size=8, max_size=30).filter(lambda secret: secret.lower() not in "[redacted]"), st.text(), st.text())
def test_a_secret_goes_wherever_and_however_it_is_written(secret, before, after):
    redactor = Redactor([secret])
    assert secret not in redactor.message(CallFinished(1, before + secret + after)).content
    assert json.dumps(secret)[1:-1] not in redactor.message({"a": [json.dumps(before + secret + after)]})["a"][0]


@pytest.mark.timeout(20)
@pytest.mark.parametrize(
    "piece", ["bearer ", "://a:", "eyJ", "eyJaaaaaaaaa.", "sk-", "-----BEGIN PRIVATE KEY-----", "a" * 99 + "://"]
)
def test_hostile_text_does_not_hang(piece):
    assert Redactor(["some-secret"]).text(piece * (2_000_000 // len(piece)) + " some-secret").endswith("[redacted]")


@given(st.lists(st.integers(0, 190), max_size=40).map(sorted))
def test_a_stream_leaks_nothing_wherever_its_pieces_break(cuts):
    key = "-----BEGIN PRIVATE KEY-----\nAB CD\n-----END PRIVATE KEY-----"
    text = (
        f"use Bearer abc123def456ghi789 on Project Nightjar, 密钥sk-abcdefghij0123456789 and {key} as a bearer said. "
    )
    redactor, held, sent = Redactor(["Project Nightjar"]), "", ""
    for start, end in zip([0, *cuts], [*cuts, None], strict=True):
        held += text[start:end]
        cut = redactor.safe_cut(held)
        sent, held = sent + redactor.text(held[:cut]), held[cut:]
    assert sent == redactor.text(text)
