"""Library models, shrunk through their configs. Each gives `(model, inputs, loss)`.

The rules were written against SEEN. UNSEEN was first diagnosed when they were done.
"""

from functools import partial

import diffusers
import peft
import timm
import torch
import transformers as hf
from torch.nn import functional as F
from torchvision import models as tv

ROWS, CLASSES, WORDS, LENGTH = 8, 10, 100, 12
hf.logging.set_verbosity_error()


def classifier(make, size=32):
    def build():
        labels = torch.randint(CLASSES, (ROWS,))

        def loss(output):
            return F.cross_entropy(getattr(output, "logits", output), labels)

        return make(), torch.randn(ROWS, 3, size, size), loss

    return build


def vision(make, *args, size=32, **options):
    return classifier(partial(make, *args, num_classes=CLASSES, **options), size)


def from_timm(name, **options):
    return vision(timm.create_model, name, **options)


def hf_vision(kind, **options):
    def make():
        config = hf.AutoConfig.for_model(kind, num_labels=CLASSES, **options)
        return hf.AutoModelForImageClassification.from_config(config)

    return classifier(make)


def text(auto, kind, adapter=None, **options):
    def build():
        tokens = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
        config = hf.AutoConfig.for_model(kind, vocab_size=WORDS, **tokens, **options)
        model = auto.from_config(config)
        words, labels = torch.randint(3, WORDS, (2, ROWS, LENGTH))
        inputs = {"input_ids": words}
        if auto is hf.AutoModelForSequenceClassification:
            labels = torch.arange(ROWS) % 2
        if auto is hf.AutoModelForSeq2SeqLM:
            inputs["decoder_input_ids"] = labels.roll(1, 1)
        if adapter:
            model = peft.get_peft_model(model, adapter())

        def loss(output):
            return F.cross_entropy(output.logits.flatten(0, -2), labels.flatten())

        return model.train(), inputs, loss

    return build


causal = partial(text, hf.AutoModelForCausalLM)
masked = partial(text, hf.AutoModelForMaskedLM)
sentences = partial(text, hf.AutoModelForSequenceClassification)
translator = partial(text, hf.AutoModelForSeq2SeqLM)


def denoiser(make, shape, **conditions):
    def build():
        noise = torch.randn(4, *shape)
        inputs = (0.8 * noise + 0.6 * torch.randn_like(noise),)
        inputs += tuple(draw() for draw in conditions.values())
        return make(), inputs, lambda output: F.mse_loss(output.sample, noise)

    return build


def steps():
    return torch.randint(1000, (4,))


def lora(*targets, **options):
    return partial(peft.LoraConfig, r=8, target_modules=list(targets), **options)


ENCODER = {
    "hidden_size": 64,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "intermediate_size": 128,
}
DECODER = ENCODER | {"num_key_value_heads": 2, "head_dim": 16}
PATCHES = ENCODER | {"image_size": 32, "patch_size": 8}
BART = {"d_model": 64} | {
    f"{side}_{name}": value
    for side in ("encoder", "decoder")
    for name, value in {"layers": 2, "attention_heads": 4, "ffn_dim": 128}.items()
}
T5 = {"d_model": 64, "d_kv": 16, "d_ff": 128, "num_layers": 2, "num_heads": 4}
VIT = {"img_size": 32, "patch_size": 8, "embed_dim": 64, "depth": 4, "num_heads": 4}
UNET = {"block_out_channels": (16, 32), "layers_per_block": 1, "norm_num_groups": 4}
SWIN = ([4, 4], 24, [2, 2], [2, 4], [4, 4])
STAGES = [(24, 48, 2), (48, None, 2)]


def regnet(num_classes):
    blocks = tv.regnet.BlockParams.from_init_params(6, 16, 12, 2.0, 8, se_ratio=0.25)
    return tv.RegNet(blocks, num_classes)


def efficientnet(num_classes):
    rows = [(1, 3, 1, 16, 16, 1), (4, 3, 2, 16, 24, 2), (4, 5, 2, 24, 40, 2)]
    blocks = [tv.efficientnet.MBConvConfig(*row) for row in rows]
    return tv.EfficientNet(blocks, 0.2, num_classes=num_classes)


def vgg(num_classes):
    widths = [16, 16, "M", 32, 32, "M", 32, 32, "M"]
    model = tv.VGG(tv.vgg.make_layers(widths), num_classes)
    model.avgpool = torch.nn.Identity()  # its own classifier has 120 million weights
    model.classifier = torch.nn.Linear(512, num_classes)
    return model


SEEN = {
    "torchvision/resnet": vision(
        tv.ResNet, tv.resnet.Bottleneck, [1, 1, 1, 1], width_per_group=8
    ),
    "torchvision/vgg": vision(vgg),
    "torchvision/mobilenet_v2": vision(tv.mobilenet_v2, width_mult=0.25, size=48),
    "torchvision/efficientnet": vision(efficientnet),
    "torchvision/densenet": vision(tv.DenseNet, 8, (2, 3, 2), 16),
    "torchvision/squeezenet": vision(tv.squeezenet1_1, size=48),
    "torchvision/vit": vision(tv.VisionTransformer, 32, 8, 3, 4, 64, 128),
    "torchvision/swin": vision(tv.SwinTransformer, *SWIN),
    "torchvision/convnext": vision(
        tv.ConvNeXt, [tv.convnext.CNBlockConfig(*row) for row in STAGES]
    ),
    "timm/vit": from_timm("vit_tiny_patch16_224", **VIT),
    "timm/cait": from_timm("cait_xxs24_224", **VIT),
    "timm/mixer": vision(
        timm.models.MlpMixer, img_size=32, patch_size=8, num_blocks=4, embed_dim=64
    ),
    "timm/resnet": from_timm("resnet10t", channels=(16, 24, 32, 48)),
    "timm/nfnet": from_timm("test_nfnet"),
    "timm/poolformer": vision(
        timm.models.MetaFormer,
        dims=(16, 32),
        depths=(2, 2),
        layer_scale_init_values=1e-5,
    ),
    "timm/lcnet": from_timm("lcnet_035", size=48),
    "transformers/bert": sentences("bert", **ENCODER),
    "transformers/albert": masked("albert", embedding_size=32, **ENCODER),
    "transformers/deberta": masked(
        "deberta-v2", relative_attention=True, pos_att_type=["c2p", "p2c"], **ENCODER
    ),
    "transformers/gpt2": causal("gpt2", n_embd=64, n_layer=3, n_head=4),
    "transformers/llama": causal("llama", **DECODER),
    "transformers/gemma2": causal("gemma2", **DECODER),
    "transformers/mixtral": causal("mixtral", num_local_experts=4, **DECODER),
    "transformers/bloom": causal("bloom", hidden_size=64, n_layer=3, n_head=4),
    "transformers/mamba": causal(
        "mamba", hidden_size=32, num_hidden_layers=2, state_size=4
    ),
    "transformers/t5": translator("t5", **T5),
    "transformers/bart": translator("bart", **BART),
    "transformers/beit": hf_vision("beit", use_relative_position_bias=True, **PATCHES),
    "diffusers/unet": denoiser(
        partial(
            diffusers.UNet2DModel,
            down_block_types=("DownBlock2D", "AttnDownBlock2D"),
            up_block_types=("AttnUpBlock2D", "UpBlock2D"),
            **UNET,
        ),
        (3, 8, 8),
        timestep=steps,
    ),
    "diffusers/dit": denoiser(
        partial(diffusers.DiTTransformer2DModel, 4, 8, num_layers=3, sample_size=8),
        (4, 8, 8),
        timestep=steps,
        class_labels=steps,
    ),
    "peft/lora_llama": causal("llama", lora("q_proj", "v_proj", "lm_head"), **DECODER),
    "peft/ia3_t5": translator(
        "t5", partial(peft.IA3Config, task_type="SEQ_2_SEQ_LM"), **T5
    ),
}

UNSEEN = {
    "torchvision/regnet": vision(regnet),
    "torchvision/shufflenet": vision(tv.ShuffleNetV2, [2, 2, 2], [16, 24, 48, 96, 128]),
    "torchvision/mobilenet_v3": vision(tv.mobilenet_v3_small, width_mult=0.5, size=48),
    "torchvision/mnasnet": vision(tv.MNASNet, 0.25, size=48),
    "torchvision/swin_v2": vision(
        tv.SwinTransformer,
        *SWIN,
        block=tv.swin_transformer.SwinTransformerBlockV2,
        downsample_layer=tv.swin_transformer.PatchMergingV2,
    ),
    "timm/xcit": from_timm("xcit_nano_12_p8_224", **VIT),
    "timm/eva02": from_timm("eva02_tiny_patch14_224", **VIT),
    "timm/gmlp": vision(
        timm.models.MlpMixer,
        img_size=32,
        patch_size=8,
        num_blocks=4,
        embed_dim=32,
        mlp_ratio=6,
        block_layer=timm.models.mlp_mixer.SpatialGatingBlock,
        mlp_layer=timm.layers.GatedMlp,
    ),
    "timm/convnext_v2": from_timm(
        "convnextv2_atto", dims=(16, 24, 32, 48), depths=(1, 1, 2, 1)
    ),
    "timm/byobnet": from_timm("test_byobnet"),
    "transformers/roberta": masked("roberta", **ENCODER),
    "transformers/distilbert": sentences(
        "distilbert", dim=64, n_layers=3, n_heads=4, hidden_dim=128
    ),
    "transformers/mpnet": masked("mpnet", **ENCODER),
    "transformers/gpt_neox": causal("gpt_neox", **ENCODER),
    "transformers/opt": causal("opt", ffn_dim=128, word_embed_proj_dim=64, **ENCODER),
    "transformers/qwen3": causal("qwen3", **DECODER),
    "transformers/phi": causal("phi", **ENCODER),
    "transformers/pegasus": translator("pegasus", **BART),
    "transformers/dinov2": hf_vision("dinov2", **PATCHES),
    "diffusers/conditional_unet": denoiser(
        partial(
            diffusers.UNet2DConditionModel,
            down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
            up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
            cross_attention_dim=16,
            attention_head_dim=4,
            **UNET,
        ),
        (4, 8, 8),
        timestep=steps,
        encoder_hidden_states=lambda: torch.randn(4, 6, 16),
    ),
    "diffusers/autoencoder": denoiser(
        partial(diffusers.AutoencoderKL, block_out_channels=(16,), norm_num_groups=4),
        (3, 8, 8),
    ),
    "peft/dora_bert": sentences(
        "bert", lora("query", "value", use_dora=True, task_type="SEQ_CLS"), **ENCODER
    ),
}

ARCHITECTURES = SEEN | UNSEEN
