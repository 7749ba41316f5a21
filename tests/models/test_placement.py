import pytest
import torch

from hf_visual_logits.models.placement import choose_dtype


@pytest.mark.parametrize(
    ("device", "native_bfloat16", "dtype"),
    [("cuda", True, torch.bfloat16), ("cuda", False, torch.float16), ("mps", False, torch.float16)],
)
def test_a_gpu_gets_the_half_precision_that_it_has(device, native_bfloat16, dtype, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: native_bfloat16)
    assert choose_dtype(None, torch.device(device)) == dtype
    assert choose_dtype("float32", torch.device(device)) == torch.float32


@pytest.mark.parametrize(
    ("capabilities", "dtype"), [({"amx_bf16": True}, torch.bfloat16), ({"avx2": True}, torch.float32)]
)
def test_a_cpu_gets_bfloat16_only_where_it_is_native(capabilities, dtype, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    assert choose_dtype(None, torch.device("cpu")) == dtype
