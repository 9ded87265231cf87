"""Draws the README's pictures: python docs/figures.py"""

from pathlib import Path

import nocsim as ns

IMAGES = Path(__file__).parent / "images"


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    curves = ns.sweep(ns.example("mesh"), seeds=3, vary={"router.vcs": [1, 2, 4]})
    pictures = {
        "latency_curve": ns.plot.latency_curve(curves),
        "heat_map": ns.plot.heat_map(ns.run(ns.example("chiplets"))),
    }
    for name, axes in pictures.items():
        axes.figure.set_size_inches(5.2, 4.2)
        ns.plot.save(axes, IMAGES / f"{name}.png")


if __name__ == "__main__":
    main()
