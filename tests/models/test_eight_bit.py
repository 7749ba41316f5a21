"""A writer's adapter runs in 8 bits on a CPU, and the bundled writer is chosen by the hardware."""

import pytest
import torch
from transformers import AutoModelForCausalLM

from hf_visual_logits import Storyteller
from hf_visual_logits.models import eight_bit, loading
from hf_visual_logits.models.eight_bit import EightBitLinear, Rounded, has_eight_bit
from tests import tiny

pytestmark = pytest.mark.skipif(not has_eight_bit(torch.device("cpu")), reason="this torch has no 8-bit kernels")

IDS = torch.tensor([[5, 6, 7, 8]])
SHORT = {"lexicon": tiny.WORDS, "max_sentence_words": 2, "min_sentence_words": 1}


def error(ours, exact):
    return float((ours - exact).norm() / exact.norm())


def rounded(weight, bias=None):
    return EightBitLinear(Rounded.of(weight), bias)


@pytest.mark.parametrize("bias", [True, False])
def test_one_huge_channel_leaves_the_others_their_precision(bias):
    torch.manual_seed(0)
    linear, inputs = torch.nn.Linear(192, 40, bias).requires_grad_(False), torch.randn(2, 3, 192)
    inputs[..., 7], linear.weight[:, 7] = 100, 0  # Rounded as they are, the outputs would be 41% off.
    assert error(rounded(linear.weight, linear.bias)(inputs), linear(inputs)) < 0.15


def test_a_row_does_not_depend_on_its_batch():
    torch.manual_seed(0)
    layer, rows = rounded(torch.randn(300, 64)), torch.randn(5, 64) * torch.tensor([[1, 0, 1e4, 1e-3, 1]]).T
    assert torch.allclose(layer(rows), torch.cat([layer(row[None]) for row in rows]), rtol=1e-5)


def test_a_tall_layer_that_is_packed_in_parts_gives_the_same_numbers(monkeypatch):
    weight, rows = torch.randn(300, 64), torch.randn(5, 64)
    whole = rounded(weight)(rows)
    monkeypatch.setattr(eight_bit, "_ROWS_PER_KERNEL", 128)
    assert rounded(weight)(rows).equal(whole)


def test_the_gradient_is_nearly_that_of_the_exact_layer(monkeypatch):
    monkeypatch.setattr(eight_bit, "_ROWS_PER_KERNEL", 100)
    torch.manual_seed(0)
    linear, inputs, upstream = (
        torch.nn.Linear(192, 128),
        torch.randn(2, 3, 192, requires_grad=True),
        torch.randn(2, 3, 128),
    )
    layers = rounded(linear.weight, linear.bias), linear
    assert error(*(torch.autograd.grad(layer(inputs), inputs, upstream)[0] for layer in layers)) < 0.03


@pytest.mark.parametrize("working", [*torch.backends.quantized.supported_engines, None])
def test_an_engine_is_chosen_by_whether_it_runs_and_not_by_its_name(monkeypatch, request, working):
    """Windows lists no fbgemm, and some Arm builds list engines that fail."""
    backend, product = torch.backends.quantized, EightBitLinear.product

    def only_one_works(self, rows):
        if backend.engine != working:
            raise RuntimeError("unknown architecture")
        return product(self, rows)

    request.addfinalizer(lambda engine=backend.engine: setattr(backend, "engine", engine))
    monkeypatch.setattr(EightBitLinear, "product", only_one_works)
    monkeypatch.setattr(eight_bit, "_choose_engine", eight_bit._choose_engine.__wrapped__)
    assert has_eight_bit(torch.device("cpu")) == bool(working)
    if working:
        torch.manual_seed(0)
        weight, rows = torch.randn(300, 128), torch.randn(5, 128)
        assert backend.engine == working and error(rounded(weight)(rows), rows @ weight.T) < 0.03


def test_the_rounded_writer_is_the_adapted_model_and_is_saved_whole(writer, clip_folder, tmp_path):
    teller = Storyteller.from_pretrained(writer, scorer=clip_folder, device="cpu", **SHORT)
    adapted, base = (AutoModelForCausalLM.from_pretrained(name)(IDS).logits for name in (writer, tmp_path / "base"))
    logits = teller.model(IDS).logits.detach()
    assert error(logits, adapted.detach()) < 0.1 < error(logits, base.detach()) / 2

    teller.save_pretrained(tmp_path / "saved")
    again = Storyteller.from_pretrained(tmp_path / "saved", device="cpu")
    assert torch.equal(again.model(IDS).logits, logits) and again.tell(tiny.album(2)) == teller.tell(tiny.album(2))
    exact = Storyteller.from_pretrained(tmp_path / "saved", device="cpu", dtype="float32")
    assert torch.allclose(exact.model(IDS).logits, adapted, atol=1e-4)


def test_the_paper_looks_ahead_through_a_rounded_writer(writer, scorer):
    teller = Storyteller.from_pretrained(writer, scorer=scorer, device="cpu", preset="paper", max_sentence_words=2)
    assert len(teller.tell(tiny.album(2)).sentences) == 2


@pytest.mark.parametrize(
    ("options", "has_kernels", "recorded"),
    [
        ({}, True, ("bundled-large", "int8")),
        ({"model": "bundled"}, True, ("bundled-large", "int8")),
        ({"model": "bundled-small"}, True, ("bundled-small", "int8")),
        ({"model": "bundled-large", "dtype": "float32"}, True, ("bundled-large", "float32")),
        ({"dtype": "float32"}, True, ("bundled-small", "float32")),
        ({"dtype": "float32", "quantize": True}, True, ("bundled-large", "int8")),
        ({"quantize": False}, True, ("bundled-small", "float32")),
        ({}, False, ("bundled-small", "float32")),
    ],
)
def test_the_choice_is_recorded_and_a_fallback_is_announced(
    options, has_kernels, recorded, writer, scorer, monkeypatch, caplog
):
    monkeypatch.setattr(loading, "has_eight_bit", lambda device: has_kernels)
    monkeypatch.setattr("hf_visual_logits.models.placement.has_bfloat16", lambda device: False)
    made_with = Storyteller.from_pretrained(**options, scorer=scorer, device="cpu", **SHORT).made_with()
    assert (made_with["model"], made_with["dtype"]) == recorded
    assert ("Telling with bundled-small" in caplog.text) == (recorded[0] == "bundled-small" and "model" not in options)


def test_an_accelerator_gets_the_large_writer():
    assert loading.chosen_model(None, "meta", "float32", None) == "bundled-large"
