"""Diagnose real pretrained models, and watch one being fine-tuned. All must be healthy.

Needs requirements-test.txt, and downloads the models from Hugging Face.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/clinic"))

import torch
import transformers
import zoo  # noqa: F401 (it lets torchvision load)
from sklearn.datasets import load_sample_images
from torch.nn import functional as F

from gradient_clinic import diagnose, watch

SENTENCES = [
    "A gradient is a product of many matrices, one for each layer.",
    "The ferry left the harbour an hour late because of the fog.",
    "Add the flour slowly, and stir until the batter is smooth.",
    "Nobody expected the visitors to win.",
]
PAGODA, DAISY = 663, 985  # the ImageNet classes nearest to scikit-learn's two photos


def image_classifier(name):
    model = transformers.AutoModelForImageClassification.from_pretrained(name)
    photos = torch.stack([torch.tensor(a) for a in load_sample_images().images])
    pixels = F.interpolate(photos.permute(0, 3, 1, 2) / 255, size=224, mode="area")
    batch = (torch.cat([pixels, pixels.flip(-1)]) - 0.45) / 0.225
    labels = torch.tensor([PAGODA, DAISY] * 2)
    return (
        model,
        {"pixel_values": batch},
        lambda out: F.cross_entropy(out.logits, labels),
    )


def tokens_of(name):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    batch = tokenizer(SENTENCES, padding=True, return_tensors="pt")
    labels = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)
    return tokenizer, batch, labels


def masked_language_model(name):
    tokenizer, batch, labels = tokens_of(name)
    hidden = torch.arange(labels.shape[1]) % 4 == 2
    batch["input_ids"][:, hidden] = tokenizer.mask_token_id
    labels[:, ~hidden] = -100
    model = transformers.AutoModelForMaskedLM.from_pretrained(name)
    return model, batch, lambda out: F.cross_entropy(out.logits.mT, labels)


def causal_language_model(name):
    _, batch, labels = tokens_of(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    return model, {**batch, "labels": labels}, lambda out: out.loss


def text_to_text(name):
    _, batch, labels = tokens_of(name)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
    return model, {**batch, "labels": labels.roll(1, 0)}, lambda out: out.loss


MODELS = {
    "microsoft/resnet-50": image_classifier,
    "google-bert/bert-base-uncased": masked_language_model,
    "openai-community/gpt2": causal_language_model,
    "google/vit-base-patch16-224": image_classifier,
    "google-t5/t5-small": text_to_text,
    "HuggingFaceTB/SmolLM2-135M-Instruct": causal_language_model,
}


def fine_tuning(name="sentence-transformers/all-MiniLM-L6-v2", steps=110):
    """Teach a new head which sentence some of the words came from."""
    _, batch, _ = tokens_of(name)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        name, num_labels=len(SENTENCES)
    ).train()
    optimizer = torch.optim.AdamW(model.parameters(), 3e-5)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, 10, steps)
    with watch(model, optimizer) as monitor:
        for _ in range(steps):
            shown = batch["attention_mask"] * (
                torch.rand(batch["input_ids"].shape) < 0.7
            )
            labels = torch.arange(len(SENTENCES))
            loss = model(batch["input_ids"], shown, labels=labels).loss
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
    print(f"{name}, fine-tuned to a loss of {loss.item():.2f}: {monitor.report()}")
    return len(monitor.findings)


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    alarms = fine_tuning()
    for name, load in MODELS.items():
        model, inputs, loss = load(name)
        for mode in ("eval", "train"):
            report = diagnose(model.train(mode == "train"), inputs, loss)
            sizes = [x.log10_delta for x in report.layers if x.log10_delta is not None]
            print(
                f"{name:<38}{mode:<7}{report.verdict:<11}{len(report.layers)} weights, "
                f"log10 gradient {min(sizes):+.1f} to {max(sizes):+.1f}",
                flush=True,
            )
            if report.findings:
                alarms += 1
                print(report)
    sys.exit(alarms > 0)
