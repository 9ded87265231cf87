"""The parts of a result that the page and a notebook both show."""

from xml.etree.ElementTree import Element

from nocsim.results import Result
from nocsim.results.figures import ClassResult
from nocsim.ui.display.markup import note, table, tag

MOODS = {"converged": "good", "completed": "good", "saturated": "bad", "deadlocked": "bad"}


def verdict(result: Result) -> list[Element]:
    parts = [note(MOODS.get(result.status, "doubtful"), result.status.capitalize(), result.reason)]
    if result.deadlock:
        parts.append(tag("pre", "\n".join(result.deadlock)))
    if result.limit:
        cause, _, words = result.limit.partition(": ")
        parts.append(note("bad", f"Limited by {cause}", words))
    return parts + [note("doubtful", "Warning", warning) for warning in result.warnings]


def classes(result: Result, most: int) -> list[Element]:
    heads = ("Class", "Offered, flits/cycle", "Accepted", "Share", "Mean latency, cycles")
    rows = [(name, *_class_figures(each)) for name, each in list(result.classes.items())[:most]]
    hidden = len(result.classes) - len(rows)
    more = [tag("p", f"And {hidden:,} more classes.")] if hidden else []
    return [table((*heads, "p50", "p99", "Max"), rows, range(1, 8)), *more]


def _class_figures(each: ClassResult) -> list[str]:
    rates = [f"{x:.4g}" for x in (each.offered_flits_per_cycle, each.accepted_flits_per_cycle)]
    if latency := each.latency:
        mean = f"{latency.mean:,.2f}" + ("" if latency.ci95 is None else f" ± {latency.ci95:.2f}")
        times = [mean, *(f"{x:,.0f}" for x in (latency.p50, latency.p99, latency.max))]
    else:
        times = ["saturated" if each.saturated else "none", "", "", ""]
    return [*rates, f"{each.share:.1%}", *times]
