import os
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from tests import tiny
from tests.training.launch import CASES, train

pytestmark = pytest.mark.slow


def write_inputs(folder):
    tokenizer = tiny.byte_tokenizer()
    # Text alone never reaches the cross-attention, so its weights get no gradient.
    tiny.language_model(tokenizer, add_cross_attention=True, n_layer=1).save_pretrained(folder / "base")
    tokenizer.save_pretrained(folder / "base")
    tiny.save_clip(folder / "clip")
    (folder / "words.txt").write_text("\n".join(tiny.WORDS))
    # With 16 stories to train on, Trainer groups them alike for batches of 2 and of 4.
    stories = [story + " We left." * (number % 3) for number, story in enumerate(tiny.STORIES[::3][:17])]
    (folder / "corpus.txt").write_text("\n".join(stories))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, request):
    write_inputs(folder := tmp_path_factory.mktemp("processes"))
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2", "-m"]
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    subprocess.run([*launch, "tests.training.launch", folder], check=True, cwd=request.config.rootpath, env=environment)
    return folder


def flat(path, part=""):
    return torch.cat([weight.flatten() for name, weight in sorted(load_file(path).items()) if name.startswith(part)])


@pytest.mark.parametrize("case", CASES)
def test_two_processes_train_the_model_that_one_does(folder, case):
    assert train(folder, case, 1) == 0
    for part in ["policy", "reward"] if case in ("arel", "gan") else ["policy"]:
        names = ("start", "0-of-1", "0-of-2", "1-of-2")
        start, alone, first, second = (flat(folder / f"{case}-{name}.safetensors", part) for name in names)
        assert first.equal(second)
        # Adam magnifies rounding where a gradient is all but zero, so the update is compared as a whole.
        assert (first - alone).norm() < 0.02 * (alone - start).norm()

    base, alone, together = (flat(folder / name / "model.safetensors") for name in ("base", f"{case}-1", f"{case}-2"))
    assert (together - alone).norm() < 0.02 * (alone - base).norm()
