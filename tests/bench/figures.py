"""Prints samples as medians with their spread, and judges them against targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median, quantiles


@dataclass
class Figures:
    missed: int = 0

    def show(self, label: str, samples: Sequence[float], unit: str) -> float:
        """Returns the median. The spread is the range, or that of the middle half of many."""
        if len(samples) > 20:
            low, _, high = quantiles(samples)
            spread = "middle half"
        else:
            low, high, spread = min(samples), max(samples), "range"
        middle = median(samples)
        print(
            f"  {label:<34}{middle:>10.3f} {unit:<3}"
            f"{spread} {low:.3f} to {high:.3f}, n={len(samples)}"
        )
        return middle

    def at_least(self, label: str, value: float, target: float, unit: str) -> None:
        self._judge(label, value, unit, f"at least {target:g}", met=value >= target)

    def at_most(self, label: str, value: float, target: float, unit: str) -> None:
        self._judge(label, value, unit, f"at most {target:g}", met=value <= target)

    def _judge(self, label: str, value: float, unit: str, target: str, *, met: bool) -> None:
        self.missed += not met
        print(f"  {label:<34}{value:>10.3f} {unit:<3}target {target}: {'met' if met else 'MISSED'}")
