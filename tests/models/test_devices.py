"""Choosing a device and a precision. The GPUs are simulated."""

import pytest
import torch
import transformers

from medrel.models import loading
from medrel.models.encoder import TextEncoder


@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float16)])
def test_emulated_bfloat16_is_not_chosen(monkeypatch, native, dtype):
    def supported(including_emulation=True):
        return native or including_emulation

    monkeypatch.setattr(torch.cuda, "is_bf16_supported", supported)
    assert loading.half_precision() == dtype


def test_apples_gpu_is_used_where_there_is_one(trained, monkeypatch):
    folder, asked = trained("svm"), []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(loading.NoteModel, "to", lambda _, device: asked.append(device))
    loading.load_model(folder)
    loading.load_model(folder, device="cpu")
    assert asked == ["mps", "cpu"]


def test_half_precision_leaves_rotary_frequencies_exact():
    sizes = {"hidden_size": 32, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.ModernBertConfig(num_hidden_layers=1, **sizes)
    encoder = TextEncoder(transformers.AutoModel.from_config(config), 1, [0, 1]).eval()
    batch = torch.arange(300), torch.zeros(300, 1, dtype=torch.bool), torch.tensor([300])
    buffers, exact = {n: b.clone() for n, b in encoder.named_buffers()}, encoder(*batch)
    encoder.halve_weights(torch.bfloat16)
    assert {weights.dtype for weights in encoder.parameters()} == {torch.bfloat16}
    assert buffers and all(b.equal(buffers[name]) for name, b in encoder.named_buffers())
    assert torch.cosine_similarity(encoder(*batch), exact).min() > 0.99
