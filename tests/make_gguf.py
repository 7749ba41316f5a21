"""Write a small chat model as GGUF, for the tests against llama.cpp's server: python tests/make_gguf.py FILE

A second argument names another size of SmolLM2, as for the benchmark against llama.cpp.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import deserialize


def main(path, model="HuggingFaceTB/SmolLM2-135M-Instruct"):
    def fetch(name):
        return Path(hf_hub_download(model, name))

    config, tokenizer = (json.loads(fetch(name).read_bytes()) for name in ("config.json", "tokenizer.json"))
    file = gguf.GGUFWriter(path, "llama")
    file.add_context_length(config["max_position_embeddings"])
    file.add_embedding_length(config["hidden_size"])
    file.add_feed_forward_length(config["intermediate_size"])
    file.add_block_count(config["num_hidden_layers"])
    file.add_head_count(config["num_attention_heads"])
    file.add_head_count_kv(config["num_key_value_heads"])
    file.add_layer_norm_rms_eps(config["rms_norm_eps"])
    file.add_rope_freq_base(config["rope_theta"])

    vocabulary, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    file.add_tokenizer_model("gpt2")
    file.add_tokenizer_pre("smollm")
    file.add_token_list(tokens)
    file.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(fetch("tokenizer_config.json").parent, load_merges=True).add_to_gguf(file, quiet=True)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in deserialize(fetch("model.safetensors").read_bytes()):
        stored = np.frombuffer(tensor["data"], np.uint8)
        weights = gguf.dequantize(stored, gguf.GGMLQuantizationType[tensor["dtype"]]).reshape(tensor["shape"])
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbours, where transformers rotates halves.
            weights = weights.reshape(-1, 2, head // 2, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        file.add_tensor(names.get_name(name, (".weight",)), gguf.quantize(weights, kind), raw_dtype=kind)
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
