"""The examples in docstrings, the manual and the notebooks run."""

import doctest
import importlib
import pkgutil
import re
import shutil

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel
from support import DATA, PATIENCE, ROOT

import spinglass


def test_docstrings():
    names = [module.name for module in pkgutil.iter_modules(spinglass.__path__, "spinglass.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in ["spinglass", *names]]
    assert not any(result.failed for result in results)
    for name in spinglass.__all__:
        assert ">>>" in getattr(spinglass, name).__doc__, name


@pytest.fixture(scope="module")
def jupyter(tmp_path_factory):
    """A kernel in a folder that stands in for the repository's root."""
    root = tmp_path_factory.mktemp("root")
    shutil.copytree(DATA, root / "examples/data")
    (root / "examples/notebooks").mkdir()
    manager, client = start_new_kernel(PATIENCE, cwd=root)

    def run(code, folder=".", watch=lambda html: None):
        """The code's error, if it has one, and the HTML that it shows."""
        shown = []

        def take(message):
            if html := message["content"].get("data", {}).get("text/html"):
                shown.append(html)
                watch(html)

        # Each piece starts with no names, but multiprocessing looks for this one.
        code = f"%reset -f\n__spec__ = None\n%cd -q {root / folder}\n{code}"
        reply = client.execute_interactive(code, output_hook=take, timeout=PATIENCE)["content"]
        return reply.get("ename") and f"{reply['ename']}: {reply['evalue']}", shown

    run.interrupt = manager.interrupt_kernel
    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manual(jupyter, page):
    text = (ROOT / page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)
    assert blocks
    error, _ = jupyter("\n".join(blocks))
    assert not error


@pytest.mark.parametrize("name", ["autoencoder", "table"])
def test_a_notebook_runs_and_ends_in_a_report(jupyter, name):
    notebook = nbformat.read(ROOT / f"examples/notebooks/{name}.ipynb", 4)
    cells = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    error, shown = jupyter("\n".join(cells), "examples/notebooks")
    assert not error
    assert shown[-1].startswith("<iframe") and "Learning curves" in shown[-1]


def test_jupyter_gets_a_bar_until_it_is_interrupted(jupyter):
    calls = iter([jupyter.interrupt])
    endless = "import spinglass; spinglass.RBM(epochs=10**8).fit('digits')"
    error, shown = jupyter(endless, watch=lambda _: next(calls, lambda: None)())
    assert error.startswith("KeyboardInterrupt")
    assert "<progress" in shown[0] and "/100000000" in shown[0]
