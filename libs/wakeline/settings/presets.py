"""What is known of particular providers and models. A new one is one entry here."""

from typing import Any

OPENAI_URL = "https://api.openai.com/v1"

PROVIDERS: dict[str, dict[str, Any]] = {
    "openai": {"base_url": OPENAI_URL, "api_key_env": "OPENAI_API_KEY", "output_limit_field": "max_completion_tokens"},
    "nebius": {
        "base_url": "https://api.tokenfactory.nebius.com/v1",
        "api_key_env": "NEBIUS_TOKEN_FACTORY_KEY",
        "models_path": "models?verbose=true",
    },
    "ollama": {"base_url": "http://127.0.0.1:11434/v1"},
    "vllm": {"base_url": "http://127.0.0.1:8000/v1"},
    "llama.cpp": {"base_url": "http://127.0.0.1:8080/v1"},
}


def _priced(id: str, tiers: list[str], input_price: float, output_price: float) -> dict[str, Any]:
    prices = {"input_price": input_price, "cached_input_price": input_price / 10, "output_price": output_price}
    return {"id": id, "tiers": tiers, **prices}


MODELS: dict[str, list[dict[str, Any]]] = {
    "openai": [
        _priced("gpt-5-nano", ["cheap"], 0.05, 0.40),
        _priced("gpt-5-mini", ["standard", "vision"], 0.25, 2.00),
        _priced("gpt-5", ["reasoning", "vision"], 1.25, 10.00),
    ],
    # Nebius gives its prices in its model list.
    "nebius": [
        {"id": "nvidia/Nemotron-3_5-Lightning", "tiers": ["cheap", "standard"]},
        {"id": "MiniMaxAI/MiniMax-M3", "tiers": ["reasoning", "vision"]},
    ],
}
"""By preset: the models that are used when the settings list none."""

THINKING_OFF: dict[str, dict[str, Any]] = {
    "nvidia/Nemotron-3_5-Lightning": {"chat_template_kwargs": {"enable_thinking": False}},
    "MiniMaxAI/MiniMax-M3": {"chat_template_kwargs": {"thinking_mode": "disabled"}},
    **{id: {"reasoning_effort": "minimal"} for id in ("gpt-5-nano", "gpt-5-mini", "gpt-5")},
}
"""By exact model id: the request fields that turn thinking off. Nothing is guessed for any other model."""
