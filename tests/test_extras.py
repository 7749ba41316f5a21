import sys

import pytest

from hf_visual_logits.formats.corpora import read_corpus
from hf_visual_logits.scoring.captioner import as_captioner
from tests.scoring import tiny_captioners


@pytest.fixture
def without(monkeypatch):
    """Makes a package missing, and has our modules that import it be read again."""

    def remove(package, *modules):
        for name in [name for name in sys.modules if name.startswith(f"{package}.")]:
            monkeypatch.delitem(sys.modules, name)
        monkeypatch.setitem(sys.modules, package, None)
        for module in modules:
            monkeypatch.delitem(sys.modules, f"hf_visual_logits.{module}", raising=False)

    return remove


def test_training_names_its_extra(without, command, tmp_path):
    without("datasets", "training.run", "training.data_sets")
    status, _, err = command("train", "stories.txt", "--output", tmp_path / "model")
    assert status == 1 and err.endswith("needs datasets: pip install 'hf-visual-logits[train]'\n")
    with pytest.raises(ImportError, match=r"stories.parquet .*\[train\]"):
        read_corpus(str(tmp_path / "stories.parquet"))


@pytest.mark.parametrize(("package", "module"), [("pycocoevalcap", "overlap"), ("scipy", "intervals")])
def test_evaluation_names_its_extra(without, package, module):
    without(package, f"evaluation.{module}")
    with pytest.raises(ImportError, match=rf"needs {package}: .*\[eval\]"):
        __import__(f"hf_visual_logits.evaluation.{module}")


def test_smolvlm_names_its_extra(without, tmp_path):
    folder = tiny_captioners.save(tiny_captioners.smolvlm, tmp_path)
    without("num2words")
    with pytest.raises(OSError, match=r"SmolVLM needs num2words: .*\[captioner\]"):
        as_captioner(folder)
