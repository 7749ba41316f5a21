"""CLIP ViT-B/32 with random weights, which takes as long to run as the real one."""

from open_clip import SimpleTokenizer
from transformers import CLIPConfig, CLIPImageProcessor, CLIPModel, CLIPProcessor, CLIPTokenizer


def save_random_clip(folder: str) -> str:
    """The tokenizer is CLIP's own, which open_clip ships, so texts have their real lengths."""
    bpe = SimpleTokenizer()
    ends = {"bos_token": bpe.decoder[bpe.sot_token_id], "eos_token": bpe.decoder[bpe.eot_token_id]}
    tokenizer = CLIPTokenizer(
        bpe.encoder, list(bpe.bpe_ranks), pad_token=ends["eos_token"], unk_token=ends["eos_token"], **ends
    )
    CLIPModel(CLIPConfig()).save_pretrained(folder)
    CLIPProcessor(CLIPImageProcessor(), tokenizer).save_pretrained(folder)
    return folder
