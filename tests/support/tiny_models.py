"""Video models with random weights, small enough to make in a second, with their real processors.

It is also run as a script under the back ends' own interpreters, so it imports nothing of the project:
    python tiny_models.py video_llava FOLDER
"""

import sys

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

CHAT_TEMPLATE = (
    "{% for message in messages %}USER: "
    "{% if message['content'] is string %}{{ message['content'] }}{% else %}"
    "{% for part in message['content'] %}{{ VIDEO if part['type'] == 'video' else part['text'] }}{% endfor %}"
    "{% endif %}{% endfor %} ASSISTANT:"
)
TEXT = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
TOWER = TEXT | {"model_type": "clip_vision_model", "image_size": 56, "patch_size": 14}
PIXELS = {"size": {"shortest_edge": 56}, "crop_size": {"height": 56, "width": 56}}
TOKENS = {"patch_size": 14, "vision_feature_select_strategy": "default"}


def make_tokenizer(*special):
    """One token for each byte."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({character: index for index, character in enumerate(alphabet)}, []))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core,
        eos_token="</s>",
        pad_token="<pad>",
        model_input_names=["input_ids", "attention_mask"],
    )
    tokenizer.add_tokens(list(special), special_tokens=True)
    return tokenizer


def decoder_config(tokenizer):
    ends = {"eos_token_id": tokenizer.eos_token_id, "pad_token_id": tokenizer.pad_token_id, "bos_token_id": 0}
    return TEXT | ends | {"num_key_value_heads": 2, "vocab_size": len(tokenizer)}


def llava_config(kind, tokenizer, **more):
    image, video = tokenizer.convert_tokens_to_ids(["<image>", "<video>"])
    text = decoder_config(tokenizer) | {"model_type": "llama"}
    return kind(
        vision_config=dict(TOWER), text_config=text, image_token_index=image, video_token_index=video, **more
    )


def video_llava():
    tokenizer = make_tokenizer("<image>", "<video>")
    parts = {"image_processor": transformers.VideoLlavaImageProcessor(**PIXELS), "tokenizer": tokenizer}
    if hasattr(transformers, "VideoLlavaVideoProcessor"):  # Not yet in ipex-llm's transformers.
        parts["video_processor"] = transformers.VideoLlavaVideoProcessor(**PIXELS)
    lengths = {"image_seq_length": 16, "video_seq_length": 8 * 17}  # Eight frames, as in the real model.
    config = llava_config(transformers.VideoLlavaConfig, tokenizer, **lengths)
    return (
        transformers.VideoLlavaForConditionalGeneration,
        config,
        transformers.VideoLlavaProcessor(**parts, **TOKENS),
    )


def llava_next_video():
    tokenizer = make_tokenizer("<image>", "<video>")
    tokenizer.chat_template = CHAT_TEMPLATE.replace("VIDEO", "'<video>'")
    if hasattr(transformers.LlavaNextVideoProcessor, "tokenizer_class"):  # Version 4 insists on Llama's.
        transformers.LlavaNextVideoProcessor.tokenizer_class = "AutoTokenizer"
    processor = transformers.LlavaNextVideoProcessor(
        video_processor=transformers.LlavaNextVideoVideoProcessor(**PIXELS),
        image_processor=transformers.LlavaNextImageProcessor(**PIXELS, image_grid_pinpoints=[[56, 56]]),
        tokenizer=tokenizer,
        chat_template=tokenizer.chat_template,
        num_additional_image_tokens=1,
        **TOKENS,
    )
    config = llava_config(transformers.LlavaNextVideoConfig, tokenizer, image_grid_pinpoints=[[56, 56]])
    return transformers.LlavaNextVideoForConditionalGeneration, config, processor


def qwen2_vl():
    names = ["<|image_pad|>", "<|video_pad|>", "<|vision_start|>", "<|vision_end|>"]
    tokenizer = make_tokenizer(*names)
    keys = ["image_token_id", "video_token_id", "vision_start_token_id", "vision_end_token_id"]
    rope = {"rope_type": "default", "rope_theta": 10_000.0, "mrope_section": [4, 6, 6]}
    config = transformers.Qwen2VLConfig(
        text_config=decoder_config(tokenizer) | {"rope_parameters": rope},
        vision_config={"depth": 1, "embed_dim": 64, "hidden_size": 64, "num_heads": 2},
        **dict(zip(keys, tokenizer.convert_tokens_to_ids(names), strict=True)),
    )
    processor = transformers.Qwen2VLProcessor(
        image_processor=transformers.Qwen2VLImageProcessor(),
        video_processor=transformers.Qwen2VLVideoProcessor(),
        tokenizer=tokenizer,
        chat_template=CHAT_TEMPLATE.replace("VIDEO", "'<|vision_start|><|video_pad|><|vision_end|>'"),
    )
    return transformers.Qwen2VLForConditionalGeneration, config, processor


def save(family, folder):
    kind, config, processor = globals()[family]()
    torch.manual_seed(0)
    model = kind(config)
    with torch.no_grad():
        # Larger weights make the words depend on the pictures, and only letters can win.
        for name, weight in model.named_parameters():
            weight *= 8 if weight.dim() == 2 and "embed" not in name else 1
        letters = processor.tokenizer.convert_tokens_to_ids(list("abcdefghijklmnopqrstuvwxyz"))
        head = model.get_output_embeddings().weight
        head[[token for token in range(len(head)) if token not in letters]] = 0
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


if __name__ == "__main__":
    save(*sys.argv[1:])
