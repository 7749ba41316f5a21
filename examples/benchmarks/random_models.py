"""Full-sized models with random weights, whose passes take as long as the real ones'."""

from pathlib import Path

from open_clip import SimpleTokenizer
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoProcessor,
    AutoTokenizer,
    CLIPConfig,
    CLIPImageProcessor,
    CLIPModel,
    CLIPProcessor,
    CLIPTokenizer,
)


def save_random_clip(folder: str) -> str:
    """ViT-B/32. The tokenizer is CLIP's own, which open_clip ships, so texts have their real lengths."""
    bpe = SimpleTokenizer()
    ends = {"bos_token": bpe.decoder[bpe.sot_token_id], "eos_token": bpe.decoder[bpe.eot_token_id]}
    tokenizer = CLIPTokenizer(
        bpe.encoder, list(bpe.bpe_ranks), pad_token=ends["eos_token"], unk_token=ends["eos_token"], **ends
    )
    CLIPModel(CLIPConfig()).save_pretrained(folder)
    CLIPProcessor(CLIPImageProcessor(), tokenizer).save_pretrained(folder)
    return folder


def save_random_copies(model: str, scorer: str, folder: Path) -> tuple[str, str]:
    AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(model)).save_pretrained(folder / "model")
    AutoTokenizer.from_pretrained(model).save_pretrained(folder / "model")
    AutoModel.from_config(AutoConfig.from_pretrained(scorer)).save_pretrained(folder / "scorer")
    AutoProcessor.from_pretrained(scorer).save_pretrained(folder / "scorer")
    return str(folder / "model"), str(folder / "scorer")
