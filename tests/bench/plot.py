"""Draws load times against the size of the PTX."""

from pathlib import Path

Curves = dict[str, dict[float, float]]


def draw(curves: Curves, title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for label, points in curves.items():
        colour = "#0072b2" if "jitlens" in label else "#d55e00" if "driver" in label else "#666666"
        style = "o--" if "cold" in label else "o-"
        axes.loglog(list(points), list(points.values()), style, color=colour, label=label)
    axes.set(title=title, xlabel="PTX, kB", ylabel="one load, ms")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(path, dpi=110)
