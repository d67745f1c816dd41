from pathlib import Path

import jupytext
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[2] / "notebooks"


@pytest.mark.parametrize("lesson", sorted(FOLDER.glob("*.py")), ids=lambda lesson: lesson.stem)
def test_a_lesson_runs_and_draws_without_warnings(lesson):
    notebook = jupytext.read(lesson)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": FOLDER}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if "Warning:" in output.get("text", "")] == []
    assert any("image/png" in output.get("data", {}) for output in outputs)
