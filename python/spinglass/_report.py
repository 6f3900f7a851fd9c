"""A model's report."""

import html
import os
from pathlib import Path


class Report:
    """A page of HTML that needs no network. In a notebook it shows inline.

    Attributes
    ----------
    html : str
        The whole page.

    Examples
    --------
    >>> import spinglass
    >>> model = spinglass.Autoencoder(hidden=2, epochs=1, pretrain_epochs=0).fit("digits")
    >>> model.report("digits:test").save("digits.html")
    """

    def __init__(self, page: str) -> None:
        self.html = page

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page, in place of any file of that name."""
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"a report's name must end in .html, unlike {os.fspath(path)!r}")
        Path(path).write_text(self.html, encoding="utf-8")

    def __repr__(self) -> str:
        return "<Report: show it in a notebook, or save it as HTML>"

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and its script away from the notebook's.
        return (
            '<iframe title="Report" sandbox="allow-scripts" '
            'style="width: 100%; height: 45em; border: 0" '
            f'srcdoc="{html.escape(self.html)}"></iframe>'
        )
