"""Building HTML as a tree, in which a string is always text and never markup."""

from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, tostring

Content = Element | str | None

STYLE = """
.nocsim table { border-collapse: collapse; margin: 0.6em 0; text-align: left; }
.nocsim table th, .nocsim table td {
  padding: 0.25em 0.7em; text-align: inherit; vertical-align: top; max-width: none;
  border-bottom: 1px solid #8884;
}
.nocsim th[scope=row] { min-width: 9em; }
.nocsim table .number { text-align: right; font-variant-numeric: tabular-nums; }
.nocsim td.number { white-space: nowrap; }
.nocsim .note { border-left: 4px solid #999; padding: 0.3em 0.8em; margin: 0.6em 0; }
.nocsim .good { border-color: #009e73; }
.nocsim .doubtful { border-color: #e69f00; }
.nocsim .bad { border-color: #d55e00; }
.nocsim pre { padding: 0.8em; overflow: auto; background: #8881; }
.nocsim summary { cursor: pointer; }
"""
"""It sets no colour of text or background, so that it suits a notebook's dark theme too."""


def tag(name: str, *contents: Content, css: str = "", **attributes: str) -> Element:
    element = Element(name, attributes | ({"class": css} if css else {}))
    for content in contents:
        if isinstance(content, Element):
            element.append(content)
        elif content and len(element):
            element[-1].tail = (element[-1].tail or "") + content
        elif content:
            element.text = (element.text or "") + content
    return element


def note(mood: str, lead: str, words: str) -> Element:
    return tag("p", tag("strong", f"{lead}:"), f" {words}", css=f"note {mood}")


def pairs(rows: Iterable[tuple[str, str]]) -> Element:
    lines = (tag("tr", tag("th", key, scope="row"), tag("td", value)) for key, value in rows)
    return tag("table", tag("tbody", *lines))


def table(heads: Sequence[str], rows: Iterable[Sequence[str]], numbers: range) -> Element:
    """A table whose columns in `numbers` are aligned on the right."""

    def line(name: str, cells: Sequence[str]) -> Element:
        styles = ("number" if column in numbers else "" for column in range(len(cells)))
        return tag("tr", *(tag(name, x, css=css) for x, css in zip(cells, styles, strict=True)))

    body = tag("tbody", *(line("td", cells) for cells in rows))
    return tag("table", tag("thead", line("th", heads)), body)


def as_html(element: Element) -> str:
    return tostring(element, encoding="unicode", method="html")


def fragment(*contents: Content) -> str:
    """HTML for a notebook, marked so that MathJax takes no name between two $ for a formula."""
    css = "nocsim tex2jax_ignore mathjax_ignore"
    return as_html(tag("div", tag("style", STYLE), *contents, css=css))
