#!/usr/bin/env python3
"""Rewrite internal/provider/catalog/models.tsv from two public price lists.

    scripts/catalog.py LITELLM_JSON CATWALK_DIR

LITELLM_JSON is LiteLLM's model_prices_and_context_window.json. CATWALK_DIR is a
checkout of Catwalk, which covers the two brokers that LiteLLM does not.
The rows of a provider that is taken from neither list are kept as they are.
"""
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

# One model, as either list describes it.
Entry = dict[str, Any]
# The levels of effort that each model takes, in the lists' words.
Levels = dict[str, list[str]]

CATALOGUE = Path(__file__).parent.parent / "internal/provider/catalog/models.tsv"
HEAD = """\
# scripts/catalog.py rewrites the rows of the providers that it names, from two MIT-licensed lists:
# LiteLLM (Copyright (c) 2023 Berri AI) and Catwalk (Copyright (c) 2025 Charmbracelet, Inc).
# Columns: name; window; most output; i if it reads images, r if it reasons; efforts;
# dollars a million tokens as input/output/cache read/cache write, then for each
# tier the prompt size that it starts above and its prices; dollars a search; protocol."""

# Our name for each of LiteLLM's providers that we have a preset for.
LITELLM_PROVIDERS = {
    "anthropic": "anthropic",
    "openai": "openai",
    "gemini": "gemini",
    "deepseek": "deepseek",
    "xai": "xai",
    "dashscope": "qwen",
    "opencode_go": "opencode-go",
    "groq": "groq",
    "mistral": "mistral",
    "together_ai": "together",
}
# Catwalk gives the models of the brokers, and only the levels of effort of the others.
CATWALK_BROKERS = ["openrouter", "opencode-zen"]
CATWALK_OTHERS = ["openai", "gemini", "deepseek", "xai"]

NOT_FOR_CODE = re.compile(r"^ft:|audio|search-|computer-use|robotics|voxtral|-live|safeguard|:batch|^test$")

# Our name for each level of effort.
EFFORTS = {"none": "zero", "low": "low", "medium": "med", "high": "high", "xhigh": "xhigh", "max": "max"}
USUAL_LEVELS = ["low", "medium", "high"]
# Levels that the makers document and neither list has.
DOCUMENTED_LEVELS = {
    "deepseek/deepseek-flash": ["low", "high", "max"],
    "xai/grok-4.7": ["low", "medium", "high", "xhigh"],
}

# opencode serves some models in their makers' protocols.
PROTOCOL_BY_ENDPOINT = {"/v1/responses": "responses", "/v1/messages": "anthropic", "/v1beta/models": "gemini"}
PROTOCOL_BY_FAMILY = {
    "claude": "anthropic",
    "qwen": "anthropic",
    "gpt": "responses",
    "grok": "responses",
    "muse": "responses",
    "gemini": "gemini",
}

USUAL_OUTPUT = 16384
USUAL_SEARCH_PRICE = 0.01
OPENROUTER_SEARCH_PRICE = 0.02  # only reserved: OpenRouter reports what it charges


class Rates(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float


class Tier(NamedTuple):
    """The rates for prompts of more than so many tokens."""

    above: int
    rates: Rates

    def text(self) -> str:
        rates = "/".join(f"{rate:.6g}" for rate in self.rates)
        return f"{self.above} {rates}" if self.above else rates


@dataclass
class Model:
    """A row of the catalogue."""

    name: str
    window: int
    output: int
    images: bool
    reasons: bool
    levels: list[str]
    tiers: list[Tier]
    search_price: float
    protocol: str

    def row(self) -> str:
        abilities = "i" if self.images else ""
        efforts = ""
        if self.reasons:
            abilities += "r"
            efforts = ",".join(ours for theirs, ours in EFFORTS.items() if theirs in self.levels)
        prices = " ".join(tier.text() for tier in self.tiers)
        output = min(self.output, self.window)
        columns = [self.name, self.window, output, abilities, efforts, prices, self.search_price, self.protocol]
        return "\t".join(str(column or "-") for column in columns)


def litellm_rates(entry: Entry, suffix: str = "") -> Rates:
    """Read the prices whose keys end in a tier's suffix."""
    fresh = entry["input_cost_per_token" + suffix]
    output = entry.get("output_cost_per_token" + suffix)
    if output is None:
        output = entry["output_cost_per_token"]
    cache_read = entry.get("cache_read_input_token_cost" + suffix) or fresh
    cache_write = entry.get("cache_creation_input_token_cost" + suffix) or fresh
    return Rates(1e6 * fresh, 1e6 * output, 1e6 * cache_read, 1e6 * cache_write)


def litellm_tiers(entry: Entry) -> list[Tier]:
    """Return no tiers for a model without a price."""
    if "tiered_pricing" in entry:
        return [Tier(int(tier["range"][0]), litellm_rates(tier)) for tier in entry["tiered_pricing"]]
    if "input_cost_per_token" not in entry:
        return []

    tiers = [Tier(0, litellm_rates(entry))]
    for key in entry:
        match = re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", key)
        if match:
            suffix, thousands = match.groups()
            tiers.append(Tier(1000 * int(thousands), litellm_rates(entry, suffix)))
    return sorted(tiers)


def litellm_levels(provider: str, model: str, entry: Entry, catwalk_levels: Levels) -> list[str]:
    """Return the levels of effort that a model takes by name, from the best source that has them."""
    name = f"{provider}/{model}"
    listed = entry.get("reasoning_effort_levels") or DOCUMENTED_LEVELS.get(name)
    if listed:
        return list(listed)
    if provider == "opencode-go" and model.startswith("claude"):
        return USUAL_LEVELS

    flagged = [level for level in EFFORTS if entry.get(f"supports_{level}_reasoning_effort")]
    if provider == "anthropic":
        return USUAL_LEVELS + flagged if entry.get("supports_adaptive_thinking") else []
    if catwalk_levels.get(name):
        return catwalk_levels[name] + flagged
    if provider == "openai" or re.match(r"gemini-[3-9]|gpt-[5-9]|openai/gpt-oss", model):
        return USUAL_LEVELS + flagged
    return []


def litellm_search_price(provider: str, entry: Entry) -> float:
    """Return the most that one web search costs, or 0 if the model cannot search beside our tool."""
    can_search = {
        "anthropic": True,
        "openai": entry.get("supports_web_search"),
        "gemini": entry.get("supports_search_tools_with_functions"),
    }
    if not can_search.get(provider):
        return 0
    prices: dict[str, float] = entry.get("search_context_cost_per_query", {})
    return max(prices.values(), default=USUAL_SEARCH_PRICE)


def litellm_models(entries: dict[str, Entry], catwalk_levels: Levels) -> Iterator[Model]:
    """Yield the models that can work as an agent, and have a price."""
    for key, entry in entries.items():
        source = entry.get("litellm_provider", "")
        provider = LITELLM_PROVIDERS.get(source)
        model = key.removeprefix(source + "/")
        if not provider or entry.get("mode") not in ("chat", "responses") or NOT_FOR_CODE.search(model):
            continue
        if not entry.get("supports_function_calling") or not entry.get("max_input_tokens"):
            continue
        tiers = litellm_tiers(entry)
        if not tiers:
            continue

        protocol = ""
        if provider == "opencode-go":
            endpoint = entry.get("supported_endpoints", [""])[0]
            protocol = PROTOCOL_BY_ENDPOINT.get(endpoint, "")
        yield Model(
            name=f"{provider}/{model}",
            window=entry["max_input_tokens"],
            output=entry.get("max_output_tokens") or USUAL_OUTPUT,
            images=bool(entry.get("supports_vision")),
            reasons=bool(entry.get("supports_reasoning")),
            levels=litellm_levels(provider, model, entry, catwalk_levels),
            tiers=tiers,
            search_price=litellm_search_price(provider, entry),
            protocol=protocol,
        )


def levels_at_makers(entries: dict[str, Entry], catwalk_levels: Levels) -> Levels:
    """Return the levels of the models that brokers resell, by id."""
    levels: Levels = {}
    for key, entry in entries.items():
        provider = entry.get("litellm_provider", "")
        if provider in ("anthropic", "openai", "gemini"):
            model = key.removeprefix("gemini/")
            levels[model] = litellm_levels(provider, model, entry, catwalk_levels)
    return levels


def catwalk_rates(entry: Entry) -> Rates:
    fresh = entry["cost_per_1m_in"]
    # The two cache columns change places from file to file; a read is the cheap one.
    cached = [entry.get("cost_per_1m_in_cached") or 0, entry.get("cost_per_1m_out_cached") or 0]
    cheaper = [rate for rate in cached if 0 < rate < fresh]
    return Rates(fresh, entry["cost_per_1m_out"], max(cheaper, default=fresh), max(fresh, *cached))


def family_protocol(model: str) -> str:
    for family, protocol in PROTOCOL_BY_FAMILY.items():
        if model.startswith(family):
            return protocol
    return ""


def catwalk_models(provider: str, entries: list[Entry], maker_levels: Levels) -> Iterator[Model]:
    """Yield a broker's models that have a price."""
    is_openrouter = provider == "openrouter"
    for entry in entries:
        model = entry["id"]
        unpriced = entry["cost_per_1m_in"] <= 0 and "free" not in model
        if unpriced or NOT_FOR_CODE.search(model):
            continue

        protocol = "" if is_openrouter else family_protocol(model)
        levels = entry.get("reasoning_levels") or []
        if protocol:  # the request goes straight to the maker, who takes only its own levels
            levels = maker_levels.get(model, [])
        yield Model(
            name=f"{provider}/{model}",
            window=entry["context_window"],
            output=entry["default_max_tokens"],
            images=bool(entry.get("supports_attachments")),
            reasons=bool(entry.get("can_reason")),
            levels=levels,
            tiers=[Tier(0, catwalk_rates(entry))],
            search_price=OPENROUTER_SEARCH_PRICE if is_openrouter else 0,
            protocol=protocol,
        )


def rows_kept_by_hand() -> Iterator[str]:
    """Yield the catalogue's rows for the providers that neither list covers."""
    listed = [*LITELLM_PROVIDERS.values(), *CATWALK_BROKERS]
    for row in CATALOGUE.read_text().splitlines():
        provider, _, _ = row.partition("/")
        if not row.startswith("#") and provider not in listed:
            yield row


def main(litellm_json: str, catwalk_dir: str) -> None:
    litellm = json.loads(Path(litellm_json).read_text())
    catwalk: dict[str, list[Entry]] = {}
    catwalk_levels: Levels = {}
    for provider in CATWALK_OTHERS + CATWALK_BROKERS:
        config = Path(catwalk_dir, "internal/providers/configs", f"{provider}.json")
        catwalk[provider] = json.loads(config.read_text())["models"]
        for entry in catwalk[provider]:
            catwalk_levels[f"{provider}/{entry['id']}"] = entry.get("reasoning_levels") or []

    models = list(litellm_models(litellm, catwalk_levels))
    maker_levels = levels_at_makers(litellm, catwalk_levels)
    for broker in CATWALK_BROKERS:
        models += catwalk_models(broker, catwalk[broker], maker_levels)

    # Where a list has a model twice, the later entry wins.
    rows = {model.name: model.row() for model in models}
    lines = [HEAD, *sorted([*rows.values(), *rows_kept_by_hand()])]
    CATALOGUE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
