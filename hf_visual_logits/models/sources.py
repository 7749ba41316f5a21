"""Where a language model's files are, and which of transformers' options say how to load them."""

from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from transformers.utils import CONFIG_NAME, find_adapter_config_file

from ..extras import from_extra
from .hub import model_file

READING_OPTIONS = ("gguf_file", "trust_remote_code", "code_revision")  # The config and the tokenizer need them too.
# transformers takes any other name for a field of the config, so a mistyped setting must not reach it.
LOADING_OPTIONS = (
    *READING_OPTIONS,
    *("subfolder", "variant", "use_safetensors", "weights_only", "force_download", "disable_mmap"),
    *("config", "key_mapping", "ignore_mismatched_sizes"),
    *("quantization_config", "max_memory", "offload_folder", "offload_buffers"),
    *("attn_implementation", "experts_implementation", "use_kernels", "kernel_config"),
)


class Source(NamedTuple):
    place: str  # a folder or a hub id
    hub: dict[str, Any]  # for each of its files
    options: dict[str, Any]  # for the model's `from_pretrained`


def locate(name: str, options: dict[str, Any], **hub: Any) -> Source:
    """`name` may be a GGUF file's, as `folder/model.gguf` or `owner/repository/model.gguf`."""
    options = {option: value for option, value in options.items() if value is not None}
    if name.lower().endswith(".gguf") and "gguf_file" not in options and not Path(name).is_dir():
        name, options["gguf_file"] = _folder_and_file(name)
    if subfolder := options.pop("subfolder", None):
        if Path(name).is_dir():  # transformers looks for an adapter in a folder's top alone.
            name = str(Path(name, subfolder))
        else:
            hub["subfolder"] = subfolder
    if "gguf_file" in options:
        with from_extra("gguf", "a GGUF file"):
            import_module("gguf")
    return Source(name, hub, options)


def _folder_and_file(name: str) -> tuple[str, str]:
    path, parts = Path(name), name.split("/", 2)
    if len(parts) == 3 and not path.is_absolute() and not Path(*parts[:2]).exists():
        return "/".join(parts[:2]), parts[2]
    path.stat()  # for its error
    return str(path.parent), path.name


def fetch_gguf(name: str, gguf_file: str, **hub: Any) -> Path:
    """Its full path. transformers' tokenizer would fetch it without the Hub's options."""
    if find_adapter_config_file(name, **hub):
        raise ValueError("it holds an adapter, and a GGUF file must be a whole model in a folder without one")
    if not (path := model_file(name, gguf_file, **hub)):
        raise FileNotFoundError(f"found no {gguf_file} in it")
    return path.absolute()


def weight_files(name: str, gguf_file: str | None, **hub: Any) -> list[Path]:
    """Every file that a model which has just been loaded may have taken its weights from."""
    if not (found := model_file(name, gguf_file or CONFIG_NAME, **hub)):
        return []
    return [found] if gguf_file else sorted([*found.parent.glob("*.safetensors"), *found.parent.glob("*.bin")])
