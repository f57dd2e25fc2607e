"""Converts SmolVLM2 for llama-server, at 128 px so that a CPU answers in seconds.

python to_gguf.py CHECKPOINT FOLDER
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from safetensors.numpy import load_file

IMAGE_PX = 128


def write_decoder(source, config, tensors, path):
    text = config["text_config"]
    heads, shared_heads = text["num_attention_heads"], text["num_key_value_heads"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(text["num_hidden_layers"])
    writer.add_context_length(text["max_position_embeddings"])
    writer.add_embedding_length(text["hidden_size"])
    writer.add_feed_forward_length(text["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(shared_heads)
    writer.add_layer_norm_rms_eps(text["rms_norm_eps"])
    writer.add_rope_freq_base(text["rope_theta"])
    add_tokenizer(writer, source)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, text["num_hidden_layers"])
    for name, tensor in tensors.items():
        if "text_model" in name or name == "lm_head.weight":
            if count := {"q_proj": heads, "k_proj": shared_heads}.get(name.split(".")[-2]):
                # llama.cpp rotates neighbouring rows together, where transformers pairs the two halves.
                tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
            add_tensor(writer, names, name.replace("text_model.", ""), tensor)
    finish(writer)


def add_tokenizer(writer, source):
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | added
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in added else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(ids["<|im_start|>"])
    writer.add_eos_token_id(ids["<end_of_utterance>"])
    writer.add_chat_template(json.loads((source / "chat_template.json").read_bytes())["chat_template"])


def write_tower(config, tensors, path):
    vision = config["vision_config"]
    layers, width = vision.get("num_hidden_layers", 12), vision["hidden_size"]
    writer = gguf.GGUFWriter(path, "clip")
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
    writer.add_vision_image_size(IMAGE_PX)
    writer.add_vision_preproc_image_size(IMAGE_PX)
    writer.add_vision_patch_size(vision["patch_size"])
    writer.add_vision_embedding_length(width)
    writer.add_vision_feed_forward_length(4 * width)
    writer.add_vision_block_count(layers)
    writer.add_vision_head_count(vision["num_attention_heads"])
    writer.add_vision_projection_dim(config["text_config"]["hidden_size"])
    writer.add_vision_projector_scale_factor(config["scale_factor"])
    writer.add_vision_attention_layernorm_eps(1e-6)
    writer.add_vision_use_gelu(True)
    writer.add_vision_image_mean([0.5] * 3)
    writer.add_vision_image_std([0.5] * 3)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, layers)
    step = vision["image_size"] // IMAGE_PX
    side = vision["image_size"] // vision["patch_size"]
    for name, tensor in tensors.items():
        if "position_embedding" in name:
            tensor = tensor.reshape(side, side, width)[::step, ::step].reshape(-1, width)
        if "vision_model" in name or "connector" in name:
            add_tensor(writer, names, name, tensor)
    finish(writer)


def add_tensor(writer, names, name, tensor):
    is_matrix = tensor.ndim == 2 and "position" not in name
    tensor = np.ascontiguousarray(tensor, np.float16 if is_matrix else np.float32)
    writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), tensor)


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    source, folder = map(Path, sys.argv[1:])
    folder.mkdir(exist_ok=True)
    config, tensors = (
        json.loads((source / "config.json").read_bytes()),
        load_file(source / "model.safetensors"),
    )
    write_decoder(source, config, tensors, folder / "decoder.gguf")
    write_tower(config, tensors, folder / "tower.gguf")
