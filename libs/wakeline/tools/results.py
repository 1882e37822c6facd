"""From what a tool returned to a bounded, redacted outcome."""

import msgspec

from wakeline.domain.calls import CallStatus, Outcome, StopReason
from wakeline.log import Log
from wakeline.tools.sdk import Image

MAX_SHOWN_CHARS = 16_000
MAX_KEPT_BYTES = 64 << 20
MAX_IMAGES = 32

_encode = msgspec.json.Encoder(enc_hook=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)).encode


def split(result: object) -> tuple[str, list[Image]]:
    """A result's text, and its images."""
    parts = list(result) if isinstance(result, list | tuple) else [result]
    images = [part for part in parts if isinstance(part, Image)]
    if images:
        rest = [part for part in parts if not isinstance(part, Image)]
        result = rest[0] if len(rest) == 1 else rest or f"{len(images)} image(s) were kept with the episode"
    try:
        return result if isinstance(result, str) else _encode(result).decode(), images
    except (TypeError, ValueError, RecursionError):
        # The tool ran, so a result that JSON can't hold is no reason to report a failure.
        return repr(result), images


async def keep(log: Log, status: CallStatus, text: str, images: list[Image], ends: StopReason | None) -> Outcome:
    """Store what is too large for a commit, and give the model the start and the end of a long text."""
    text = log.redactor.text(text[:MAX_KEPT_BYTES].encode(errors="replace").decode())
    kept = [image for image in images if len(image.data) <= MAX_KEPT_BYTES][:MAX_IMAGES]
    artifacts = [await log.put_bytes(image.data, image.media_type) for image in kept]
    if len(text) > MAX_SHOWN_CHARS:
        artifacts.append(await log.put_bytes(text.encode(), "text/plain"))
        head, tail = text[: MAX_SHOWN_CHARS * 3 // 4], text[-MAX_SHOWN_CHARS // 4 :]
        text = (
            f"{head}\n[{len(text) - MAX_SHOWN_CHARS} characters left out; see artifact {artifacts[-1].sha256}]\n{tail}"
        )
    if len(kept) < len(images):
        text += f"\n[{len(images) - len(kept)} image(s) were dropped: the limit is {MAX_IMAGES}, of 64 MiB each]"
    return Outcome(status, text, tuple(artifacts), ends)
