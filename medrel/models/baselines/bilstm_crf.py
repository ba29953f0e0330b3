"""UArizona's tagger: words, affixes and characters into a BiLSTM and a CRF over BIO tags."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel

from medrel.document import Document
from medrel.inference.batching import batches_within
from medrel.inference.mentions import Run, gold_runs, with_mentions
from medrel.models.base import NoteModel
from medrel.models.baselines.bio import Sentence, runs_of, tagged_sentences
from medrel.models.baselines.crf import Crf
from medrel.models.baselines.vocabulary import Vocabulary, common_words
from medrel.models.baselines.word_vectors import WordVectors
from medrel.models.configs import BilstmCrfConfig
from medrel.models.tag_head import every_run
from medrel.text.clean import clean_note
from medrel.text.words import Words, normalized

_LONGEST_SPELLING = 24
_WORDS_AT_ONCE = 8192
_FORMS: dict[str, Callable[[str], str]] = {
    "word": normalized,
    "pretrained": str.lower,
    "prefix": lambda word: word[:3].ljust(3, "_"),
    "suffix": lambda word: word[-3:].rjust(3, "_"),
}


class BiLstm(nn.Module):
    """Two LSTMs over padded rows. Packed sequences would miss the CPU's fused kernel."""

    def __init__(self, inputs: int, size: int):
        super().__init__()
        self.ahead = nn.LSTM(inputs, size, batch_first=True)
        self.back = nn.LSTM(inputs, size, batch_first=True)

    def forward(self, rows: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Each direction's [rows, steps, size] states, from [rows, steps, inputs]."""
        count, width, _ = rows.shape
        steps = torch.arange(width, device=rows.device)
        row_starts = width * torch.arange(count, device=rows.device)[:, None]
        mirror = row_starts + (lengths[:, None] - 1 - steps) % width

        def mirrored(tensor: Tensor) -> Tensor:
            return nn.functional.embedding(mirror, tensor.flatten(0, 1))

        return self.ahead(rows)[0], mirrored(self.back(mirrored(rows))[0])


class BilstmCrf(NoteModel):
    """Finds mentions, sentence by sentence, with one BIO tag for each word."""

    config_class = BilstmCrfConfig
    why_impossible = "discontinuous, overlapped by a longer mention, or cut inside a word"

    def __init__(self, config: BilstmCrfConfig):
        super().__init__(config)
        counts: dict[str, int] = self.config.vocabulary_sizes
        sizes = {
            **dict.fromkeys(("word", "pretrained"), config.word_size),
            **dict.fromkeys(("prefix", "suffix"), config.affix_size),
            "character": config.character_size,
        }
        self.vocabularies: Any = nn.ModuleDict({name: Vocabulary(counts[name]) for name in sizes})
        self.tables: Any = nn.ModuleDict(
            {name: nn.Embedding(counts[name] + 1, size) for name, size in sizes.items()}
        )
        for weight in self.tables.parameters():
            nn.init.normal_(weight, std=weight.shape[1] ** -0.5)
        self.character_lstm = BiLstm(config.character_size, config.character_lstm_size)
        features = config.word_size + 2 * config.affix_size + 2 * config.character_lstm_size
        self.dropout = nn.Dropout(config.dropout)
        self.word_lstm = BiLstm(features, config.word_lstm_size)
        tags = 1 + 2 * len(self.schema.entity_types)
        self.output = nn.Linear(2 * config.word_lstm_size, tags)
        self.crf = Crf(tags)
        self.post_init()

    @classmethod
    def for_notes(
        cls,
        documents: Sequence[Document],
        vectors: WordVectors,
        affix_threshold: int,
        **settings: Any,
    ) -> Self:
        """An untrained model with the vocabularies of these clean notes."""
        notes = [Words.of(document.text).spellings for document in documents]
        known = {
            "word": common_words(map(normalized, note) for note in notes),
            # All of the file's words stay, so that the choice reveals nothing about the notes.
            "pretrained": list(vectors),
            "character": common_words("".join(note) for note in notes),
            **{
                affix: common_words((map(_FORMS[affix], note) for note in notes), affix_threshold)
                for affix in ("prefix", "suffix")
            },
        }
        if vectors:
            settings["word_size"] = len(next(iter(vectors.values())))
        sizes = {name: len(words) for name, words in known.items()}
        model = cls(BilstmCrfConfig(vocabulary_sizes=sizes, **settings))
        for name, words in known.items():
            model.vocabularies[name].learn(words)
        # A word's vector is its fixed pretrained one plus, for a common word, a trained one.
        fixed = model.tables["pretrained"].weight.requires_grad_(False).zero_()
        if vectors:
            rows = model.vocabularies["pretrained"].numbers(vectors)
            fixed[torch.from_numpy(rows)] = torch.from_numpy(np.stack(list(vectors.values())))
            covered = model.vocabularies["word"].numbers(vectors)
            model.tables["word"].weight.data[torch.from_numpy(covered[covered > 0])] = 0.0
        return model

    def forward(self, tags: Tensor, **batch: Tensor) -> dict[str, Tensor]:
        emissions, mask = self._emissions(**batch)
        return {"loss": -self.crf.log_likelihood(emissions, tags, mask).mean()}

    def _emissions(
        self, places: Tensor, lengths: Tensor, character: Tensor, spelled: Tensor, **forms: Tensor
    ) -> tuple[Tensor, Tensor]:
        """[sentences, words, tags] scores, and which words are no padding.

        Each distinct word of the batch is described once; `places` says where it stands.
        """
        # CPUs without bfloat16 instructions have no LSTM kernel for it.
        with torch.autocast(places.device.type, enabled=False):
            found = {name: self.tables[name](numbers) for name, numbers in forms.items()}
            ahead, back = self.character_lstm(self.tables["character"](character), spelled)
            last = ahead[torch.arange(len(spelled), device=spelled.device), spelled - 1]
            word = found["word"] + found["pretrained"]
            words = torch.cat([word, found["prefix"], found["suffix"], last, back[:, 0]], dim=1)
            rows = self.dropout(nn.functional.embedding(places, words))
            emissions = self.output(torch.cat(self.word_lstm(rows, lengths), dim=2))
        return emissions, torch.arange(places.shape[1], device=places.device) < lengths[:, None]

    def examples(self, documents: Sequence[Document]) -> list[Sentence]:
        """The notes' tagged sentences. Mentions that tags cannot express add no loss."""
        sentences: list[Sentence] = []
        for document in map(clean_note, documents):
            words = Words.of(document.text)
            runs = self._gold_runs(document.for_training(), words)
            ignored = every_run(document, words.offsets, self.schema.entity_types)
            sentences += tagged_sentences(document, words, runs, ignored)
        return sentences

    def collate(self, examples: Sequence[Sentence]) -> dict[str, Tensor]:
        distinct: dict[str, int] = {}
        places = [[distinct.setdefault(w, len(distinct)) for w in s.words] for s in examples]
        half = _LONGEST_SPELLING // 2
        spellings = [w if len(w) <= 2 * half else w[:half] + w[-half:] for w in distinct]
        spelled = [len(spelling) for spelling in spellings]
        characters = torch.from_numpy(self.vocabularies["character"].numbers("".join(spellings)))
        return {
            **{
                name: torch.from_numpy(self.vocabularies[name].numbers(map(form, distinct)))
                for name, form in _FORMS.items()
            },
            "character": pad_sequence(list(characters.split(spelled)), batch_first=True),
            "spelled": torch.tensor(spelled),
            "places": pad_sequence([torch.tensor(row) for row in places], batch_first=True),
            "lengths": torch.tensor([len(sentence) for sentence in examples]),
            "tags": pad_sequence([torch.from_numpy(s.tags) for s in examples], batch_first=True),
        }

    def _best_possible(self, documents: Sequence[Document]) -> list[Document]:
        return [
            with_mentions(d, words.offsets, self.schema.entity_types, self._gold_runs(d, words))
            for d, words in zip(documents, (Words.of(d.text) for d in documents), strict=True)
        ]

    def _gold_runs(self, document: Document, words: Words) -> list[Run]:
        return gold_runs(document, words.offsets, self.schema.entity_types, types_overlap=False)

    def _annotate(self, documents: Sequence[Document]) -> list[Document]:
        words = [Words.of(document.text) for document in documents]
        notes = [list(tagged_sentences(d, w, ())) for d, w in zip(documents, words, strict=True)]
        sentences = [sentence for note in notes for sentence in note]
        by_length = sorted(range(len(sentences)), key=lambda row: len(sentences[row]))
        tagged: dict[int, list[tuple[int, float]]] = {}
        for rows in batches_within(by_length, _WORDS_AT_ONCE, lambda row: len(sentences[row])):
            batch = self.on_device(self.collate([sentences[row] for row in rows]))
            del batch["tags"]
            emissions, mask = self._emissions(**batch)
            tags = self.crf.best_tags(emissions, mask)
            chances = self.crf.marginals(emissions, mask).gather(2, tags[..., None]).squeeze(2)
            for row, *columns in zip(rows, tags.tolist(), chances.tolist(), strict=True):
                tagged[row] = list(zip(*columns, strict=True))[: len(sentences[row])]
        edges = pairwise(np.cumsum([0, *map(len, notes)]).tolist())
        return [
            with_mentions(
                document,
                note_words.offsets,
                self.schema.entity_types,
                runs_of(word for row in range(*rows) for word in tagged[row]),
            )
            for document, note_words, rows in zip(documents, words, edges, strict=True)
        ]


AutoModel.register(BilstmCrfConfig, BilstmCrf, exist_ok=True)
