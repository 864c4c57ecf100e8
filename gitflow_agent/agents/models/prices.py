"""What tokens cost, from the table that genai-prices ships. Nothing is fetched."""

from __future__ import annotations

from gitflow_agent.agents.protocol import Usage


def priced(model: str, input_tokens: int, output_tokens: int, cache_read: int = 0, cache_write: int = 0) -> Usage:
    """`input_tokens` leaves out cache reads and takes in cache writes. The cost of an unknown model is None."""
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=input_tokens + cache_read,
        output_tokens=output_tokens,
        cache_read_tokens=cache_read,
        cache_write_tokens=min(cache_write, input_tokens),
    )
    readings: list[tuple[str, str | None]] = [(model, None)]
    provider, _, name = model.partition("/")
    if name:
        readings.append((name, provider))
    for reference, provider_id in readings:
        try:
            cost = float(genai_prices.calc_price(tokens, reference, provider_id=provider_id).total_price)
        except (LookupError, ValueError):
            continue
        return Usage(model, input_tokens, output_tokens, cache_read, cost)
    return Usage(model, input_tokens, output_tokens, cache_read, None)
