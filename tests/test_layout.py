import ast
import re
import subprocess
import sys
from pathlib import Path

import hf_visual_logits

PACKAGE = Path(hf_visual_logits.__file__).parent
ROWS = {"data": 0, "scoring": 1, "decoding": 2, "telling": 3, "evaluation": 4}
ROWS |= {"training": 5, "report": 5, "studio": 6, "cli": 7}


def test_each_part_imports_only_from_the_parts_below_it():
    upward = set()
    for path in PACKAGE.rglob("[a-z]*.py"):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module and node.level == len(parts):
                other = node.module.partition(".")[0]
                if ROWS[other] >= ROWS[parts[0]]:
                    upward.add((parts[0], other))
    assert upward == {("telling", "report")}


def test_every_public_name_can_be_imported():
    assert [getattr(hf_visual_logits, name).__name__ for name in hf_visual_logits.__all__] == hf_visual_logits.__all__


def test_each_test_that_the_table_of_supported_cases_names_exists():
    tests = Path(__file__).parent
    last_cells = re.findall(r"([^|]*)\|$", _read(tests.parent / "docs/supported.md"), re.MULTILINE)
    named = set(re.findall(r"`(\w+)`", "".join(last_cells)))
    written = {name for path in tests.rglob("test_*.py") for name in re.findall(r"def test_(\w+)", _read(path))}
    assert named and named <= written


def _read(path):
    return path.read_text("utf-8")


def test_help_does_not_load_torch():
    command = [sys.executable, "-X", "importtime", "-m", "hf_visual_logits", "tell", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--albums" in result.stdout
    assert "torch" not in result.stderr
