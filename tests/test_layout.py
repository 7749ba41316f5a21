import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import hf_visual_logits

PACKAGE = Path(hf_visual_logits.__file__).parent
PARTS = ["cli", "studio", "training", "evaluation", "telling", "decoding", "prompts", "scoring", "models"]
PARTS += ["report", "formats", "photos", "text", "extras"]
NOTEBOOK_VIEW = "formats.story", "report.storyboard"


@pytest.fixture(scope="module")
def imports():
    """The modules that each one imports, inside functions and for type checkers too. The package itself is ""."""
    paths = {path.relative_to(PACKAGE).with_suffix("").parts: path for path in PACKAGE.rglob("*.py")}
    names = {parts: ".".join(parts).removesuffix("__init__").rstrip(".") for parts in paths}
    found = {name: set() for name in names.values()}
    for parts, path in paths.items():
        for node in ast.walk(ast.parse(_read(path))):
            if isinstance(node, ast.ImportFrom) and (node.level or node.module.startswith(PACKAGE.name)):
                source = [*parts[: len(parts) - node.level], *filter(None, [node.module])]
                assert node.level, f"{path} imports the package by its name"
                for inside in (".".join([*source, alias.name]) for alias in node.names):
                    found[names[parts]].add(inside if inside in found else ".".join(source))
    found[NOTEBOOK_VIEW[0]].remove(NOTEBOOK_VIEW[1])
    return found


def test_each_part_imports_only_from_the_parts_after_it(imports):
    def place(module):
        return PARTS.index(module.partition(".")[0])

    inner = [(one, other) for one, others in imports.items() for other in others if "." in one and other]
    assert len(inner) > 100 and [(one, other) for one, other in inner if place(other) < place(one)] == []


def test_no_file_is_in_a_circle_of_imports(imports):
    assert set(TopologicalSorter(imports).static_order()) == set(imports)


def test_the_last_four_parts_and_the_commands_that_need_no_model_load_no_torch(imports):
    light = [name for name in imports if name.partition(".")[0] in PARTS[-5:]]
    light += [other for command in ("cli.export", "cli.compare") for other in imports[command]]
    program = "".join(f"import {PACKAGE.name}.{name}\n" for name in light) + "import sys; print('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"


def test_every_public_name_can_be_imported():
    assert [getattr(hf_visual_logits, name).__name__ for name in hf_visual_logits.__all__] == hf_visual_logits.__all__


def _read(path):
    return path.read_text("utf-8")


def test_help_does_not_load_torch():
    command = [sys.executable, "-X", "importtime", "-m", "hf_visual_logits", "tell", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--albums" in result.stdout
    assert "torch" not in result.stderr


def test_the_metrics_that_need_no_model_load_no_torch(tmp_path):
    (tmp_path / "stories.jsonl").write_text('{"id": "a", "story": "We swam."}')
    (tmp_path / "references.json").write_text('{"a": ["We swam."]}')
    arguments = ["evaluate", "stories.jsonl", "--references", "references.json", "--metrics", "bleu,cider,repeat"]
    command = [sys.executable, "-X", "importtime", "-m", "hf_visual_logits", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path)
    assert "bleu1" in result.stdout
    assert "torch" not in {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
