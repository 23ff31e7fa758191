"""Controls, and the tables and figures that follow them."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from tallybook.basics.text import as_html
from tallybook.display.page import Page
from tallybook.notebook.selection import Selection, choices, picture
from tallybook.query.book import Book
from tallybook_collectors.base import InputError

_PANES = ("summary", "figures", "sessions", "story", "days", "lines")
_STALE = "tallybook-stale"
_STYLE = f"""<style>
.{_STALE} {{ opacity: 0.3 }}
.tallybook-explorer .jp-RenderedHTMLCommon table {{ margin-left: 0 }}
.tallybook-explorer .jp-RenderedHTMLCommon :is(p, pre) {{ margin: 0.4em 0; line-height: 1.4 }}
</style>"""


class Explorer:
    """`controls` are dropdowns and `panes` are HTML, each by its name."""

    def __init__(self, book: Book) -> None:
        import ipywidgets as widgets

        self._book, self._selection = book, Selection(book, {})
        self.controls = {
            name: widgets.Dropdown(options=own, description=name.title(), disabled=len(own) == 1)
            for name, own in choices(book).items()
        }
        self.session = widgets.Dropdown(description="Session", layout={"width": "40em", "max_width": "95%"})
        self.panes = {name: widgets.HTML().add_class("jp-RenderedHTMLCommon") for name in _PANES}
        self.panes["days"].layout = {"max_height": "26em", "overflow": "auto"}
        bar, panes = widgets.HBox([*self.controls.values()], layout={"flex_flow": "row wrap"}), [*self.panes.values()]
        panes.insert(_PANES.index("story"), self.session)
        self._box = widgets.VBox([bar, *panes, widgets.HTML(_STYLE)]).add_class("tallybook-explorer")
        self._draw()
        for control in self.controls.values():
            control.observe(self._narrow, "value")
        self.session.observe(self._open_session, "value")

    @property
    def book(self) -> Book:
        """The part that is on screen, or that last was."""
        return self._selection.part

    def __repr__(self) -> str:
        return repr(self._still())

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """With tables for where no kernel runs."""
        still = self._still()
        return {**self._box._repr_mimebundle_(**options), "text/plain": repr(still), "text/html": still._repr_html_()}

    def _still(self) -> Page:
        return Page([*self._selection.summary().blocks, *self._selection.sessions().blocks])

    def _narrow(self, _change: object) -> None:
        try:
            self._selection = Selection(self._book, {name: one.value for name, one in self.controls.items()})
            self._draw()
        except InputError as error:
            self.session.options = []
            for name in self.panes:
                self._fill(name, as_html(str(error).splitlines()) if name == "summary" else "")

    def _draw(self) -> None:
        """The quickest first. Until its turn a pane is dimmed, since its numbers are of another part."""
        selection = self._selection
        contents: dict[str, Callable[[], str]] = {
            "summary": lambda: selection.summary()._repr_html_(),
            "lines": lambda: selection.lines()._repr_html_(),
            "figures": lambda: "".join(map(picture, selection.charts())),
            "days": lambda: selection.days()._repr_html_(),
            "sessions": lambda: selection.sessions()._repr_html_(),
        }
        for pane in self.panes.values():
            pane.add_class(_STALE)
        for name, content in contents.items():
            self._fill(name, content())
        self._list_sessions()
        self.panes["story"].remove_class(_STALE)

    def _fill(self, name: str, html: str) -> None:
        self.panes[name].value = html
        self.panes[name].remove_class(_STALE)

    def _list_sessions(self) -> None:
        """The chosen one stays open if it is still among them."""
        chosen, listed = self.session.value, self._selection.session_choices()
        self.session.options = []
        self.session.options = listed
        self.session.index = next((place for place, (_, value) in enumerate(listed) if value == chosen), 0)

    def _open_session(self, _change: object) -> None:
        try:
            self.panes["story"].value = self._selection.story(self.session.value) if self.session.value else ""
        except InputError as error:
            self.panes["story"].value = as_html(str(error).splitlines())


def explore(book: Book) -> Explorer:
    """Period, project, agent, model and person as controls, with the tables, figures and sessions that they leave."""
    if find_spec("ipywidgets") is None:
        raise InputError("ipywidgets is not installed.\nInstall Tallybook's lab extra, or run: pip install ipywidgets")
    return Explorer(book)
