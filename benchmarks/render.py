"""How long a compiled prompt takes to render, in each format."""

import statistics
import timeit
from pathlib import Path

from scenecall import PromptRegistry

ROUNDS, RENDERS = 9, 500
INPUT = {"text": "今天的会议改到线上。" * 50, "glossary": ["Temporal", "DeepSeek", "GLM"]}


def main() -> None:
    registry = PromptRegistry(Path(__file__).parents[1] / "prompts")
    prompts = {"plain": registry.get("summarize"), "Dotprompt": registry.get("translate")}
    micros: dict[str, list[float]] = {name: [] for name in prompts}
    for _ in range(ROUNDS):
        for name, prompt in prompts.items():
            seconds = timeit.timeit(lambda prompt=prompt: prompt.render(INPUT), number=RENDERS)
            micros[name].append(seconds / RENDERS * 1e6)
    for name, samples in micros.items():
        median = statistics.median(samples)
        ratio = median / statistics.median(micros["plain"])
        spread = f"{min(samples):.0f} to {max(samples):.0f}"
        print(f"{name}: {median:.0f} µs ({spread}), {ratio:.0f}x plain")


if __name__ == "__main__":
    main()
