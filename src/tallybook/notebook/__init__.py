"""What the notebooks use to show prose, tables and the explorer."""

from tallybook.notebook.explorer import explore
from tallybook.notebook.needs import require
from tallybook.notebook.outputs import Prose, contents, say, show, views

__all__ = ["Prose", "contents", "explore", "require", "say", "show", "views"]
