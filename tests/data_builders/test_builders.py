import json
import shutil
import stat
from dataclasses import replace
from pathlib import Path

import datasets
import pytest
from annotated import write_files
from transformers import AutoTokenizer

from benchmarks.synthetic import generate_corpus
from data_builders import choose_max_lengths, load_corpus, load_pairs, tokenization, tokenized_notes
from data_builders.__main__ import main
from data_builders.brat import BratBuilder
from data_builders.made import MadeBuilder
from data_builders.pairs import PAIR_SPLITS, tagged_span
from data_builders.sample import load_sample
from data_builders.storage import MANIFEST
from medrel import Document, Entity, MedrelError, Relation
from medrel.formats import write_documents


@pytest.fixture(scope="module")
def tokenizer(tiny_encoder):
    return AutoTokenizer.from_pretrained(tiny_encoder)


@pytest.fixture(autouse=True)
def no_cache(tmp_path, monkeypatch):
    cache = tmp_path / "default-cache"
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", cache)
    yield
    assert not cache.exists()


def note(id, gap=1, relation="ADE-Drug"):
    """A rash `gap` words after its drug, and then another drug."""
    text = f"zorvex {'a ' * gap}rash then aspirin {id}"
    rash, other = text.index("rash"), text.index("aspirin")
    entities = (
        Entity("T1", "Drug", ((0, 6),)),
        Entity("T2", "ADE", ((rash, rash + 4),)),
        Entity("T3", "Drug", ((other, other + 7),)),
    )
    return Document(str(id), text, entities, (Relation(relation, "T2", "T1"),) if relation else ())


def notes(ids, **options):
    return [note(id, **options) for id in ids]


def brat(folder, **parts):
    for name, part in parts.items():
        write_documents(part, folder / name, "brat")
    return folder


def ids(corpus):
    return {split: [document.id for document in part] for split, part in corpus.notes.items()}


def sizes(corpus):
    return {split: len(part) for split, part in corpus.notes.items()}


def rows(corpus, tokenizer, seed=None, length=None):
    max_lengths = choose_max_lengths(corpus, tokenizer, length)
    pairs = load_pairs(corpus, tokenizer, max_lengths, seed, PAIR_SPLITS)
    return {split: part.to_list() for split, part in pairs.items()}


def pack(folder, archive, root=None):
    """Replace a folder with an archive of it, or of its contents under `root`."""
    if root:
        folder = folder.rename(folder.with_name(root))
    kind = "zip" if archive.endswith(".zip") else "gztar"
    made = shutil.make_archive(str(folder.parent / "packing"), kind, folder.parent, folder.name)
    shutil.rmtree(folder)
    return Path(made).rename(folder.with_name(archive))


class TestShipments:
    @pytest.fixture
    def n2c2(self, tmp_path):
        test = notes(range(200, 203))
        parts = {
            "training_20180910": notes(range(100, 110)),
            "test": test,
            "test_data_Task2": [replace(document, relations=()) for document in test],
        }
        write_files(tmp_path / "n2c2/test_data_Tasks1&3", {f"{d.id}.txt": d.text for d in test})
        return brat(tmp_path / "n2c2", **parts)

    @pytest.fixture
    def made(self, tmp_path):
        documents = list(generate_corpus(12, seed=0))
        folder = tmp_path / "made"
        write_documents(documents[:10], folder / "MADE-1.0", "made")
        write_documents(documents[10:], folder / "made_test_data", "made")
        texts = {f"corpus/{d.id}": d.text for d in documents[10:]}
        write_files(folder / "made1.0_task1_3_test", texts)
        return folder

    def test_n2c2_reads_alike_unpacked_packed_and_both(self, n2c2, tmp_path):
        corpus = load_corpus("n2c2", n2c2, None)
        assert sizes(corpus) == {"train": 8, "validation": 2, "test": 3}
        assert all(document.relations for document in corpus.notes["test"])
        assert (corpus.is_sample, corpus.official_rules) == (False, "n2c2-lenient")
        unpacked = shutil.copytree(n2c2, tmp_path / "copy")
        pack(n2c2 / "training_20180910", "training_20180910.zip")
        pack(n2c2 / "test", "gold-standard-test-data.zip")
        assert load_corpus("n2c2", n2c2, None) == corpus
        shutil.copytree(unpacked, n2c2, dirs_exist_ok=True)
        assert load_corpus("n2c2", n2c2, None) == corpus
        assert load_corpus("n2c2", pack(n2c2, "download.tar.gz"), None) == corpus

    def test_made_reads_alike_unpacked_and_packed(self, made):
        corpus = load_corpus("made", made, None)
        assert sizes(corpus) == {"train": 9, "validation": 1, "test": 2}
        pack(made / "MADE-1.0", "MADE-1.0.zip")
        pack(made / "made_test_data", "made_test_data.tar.gz", root="MADE-1.0")
        assert load_corpus("made", made, None) == corpus

    def test_a_test_part_inside_the_training_folder_stays_out_of_training(self, made, n2c2):
        for name, folder, train in (
            ("made", made, "MADE-1.0"),
            ("n2c2", n2c2, "training_20180910"),
        ):
            corpus = load_corpus(name, folder, None)
            for other in set(folder.iterdir()) - {folder / train}:
                other.rename(folder / train / other.name)
            assert load_corpus(name, folder / train, None) == corpus

    def test_task_inputs_never_stand_in_for_missing_gold(self, n2c2, made, caplog):
        shutil.rmtree(n2c2 / "test")
        shutil.rmtree(made / "made_test_data")
        assert sizes(load_corpus("n2c2", n2c2, None)) == {"train": 8, "validation": 2}
        assert sizes(load_corpus("made", made, None)) == {"train": 9, "validation": 1}
        assert caplog.text.count("No annotated test notes") == 2

    def test_a_test_part_alone_is_not_trained_on(self, n2c2, made):
        for name, folder in (("n2c2", n2c2 / "test"), ("made", made / "made_test_data")):
            with pytest.raises(MedrelError, match="only a test part"):
                load_corpus(name, folder, None)

    def test_a_note_without_annotations_is_left_out_aloud(self, made, caplog):
        (made / "made_test_data/annotations/1_12.bioc.xml").unlink()
        assert ids(load_corpus("made", made, None))["test"] == ["1_11"]
        assert "the first is 1_12" in caplog.text

    def test_stray_folders_are_left_out_and_conflicting_copies_refused(self, n2c2, caplog):
        brat(n2c2, predictions=notes([900]))
        assert sum(sizes(load_corpus("n2c2", n2c2, None)).values()) == 13
        assert "Left out predictions" in caplog.text
        brat(n2c2, test_predictions=notes([200], gap=2))
        with pytest.raises(MedrelError, match="different versions of note 200"):
            load_corpus("n2c2", n2c2, None)

    def test_errors_say_what_was_looked_for_and_found(self, n2c2, tmp_path):
        with pytest.raises(
            MedrelError, match=r"Looked for MADE-1\.0.*found test/, test_data_Task2/"
        ):
            load_corpus("made", n2c2, None)
        for wrong in (tmp_path / "absent", ""):
            with pytest.raises(MedrelError, match="does not exist"):
                load_corpus("made", wrong, None)
        with pytest.raises(MedrelError, match="found causes"):
            load_corpus("n2c2", brat(tmp_path / "x", train=notes([1], relation="causes")), None)

    def test_an_error_inside_an_archive_names_the_archive(self, n2c2):
        (n2c2 / "test/200.txt").unlink()
        pack(n2c2 / "test", "gold-standard-test-data.zip")
        with pytest.raises(MedrelError, match=r"n2c2/gold-standard-test-data\.zip/test/200\.ann"):
            load_corpus("n2c2", n2c2, None)

    def test_only_made_and_n2c2_have_a_sample(self):
        corpus = load_corpus("made", None, None)
        assert "model-labelled" in corpus.sample_notice
        assert len(corpus.notes["test"]) == len(load_sample("made")["test"])
        with pytest.raises(MedrelError, match="needs --data_dir"):
            load_corpus("brat", None, None)
        with pytest.raises(MedrelError, match="not one of made, n2c2"):
            load_corpus("mad", None, None)


class TestOwnCorpus:
    def test_validation_is_split_by_note_and_seed(self, tmp_path):
        flat = brat(tmp_path, flat=notes(range(30))) / "flat"
        default, same, other = (ids(load_corpus("brat", flat, seed)) for seed in (None, 42, 1))
        assert default == same != other
        assert len(other["validation"]) == 3
        assert sorted(map(int, other["train"] + other["validation"])) == list(range(30))

    @pytest.mark.parametrize("dev", ["dev", "validation"])
    def test_given_parts_are_kept_also_in_a_wrapping_archive(self, tmp_path, dev):
        folder = brat(tmp_path / "c", **{"train": notes("ab"), dev: notes("c"), "test": notes("d")})
        expected = {"train": ["a", "b"], "validation": ["c"], "test": ["d"]}
        assert ids(load_corpus("brat", folder, 1)) == expected
        assert ids(load_corpus("brat", pack(folder, "c.zip"), 1)) == expected

    def test_bioc_parts_may_be_files(self, tmp_path):
        write_documents(notes("ab"), tmp_path / "train.xml", "bioc")
        write_documents(notes("c"), tmp_path / "test.xml", "bioc")
        corpus = load_corpus("bioc", tmp_path, None)
        assert (sizes(corpus), corpus.format) == ({"train": 1, "validation": 1, "test": 1}, "bioc")
        assert "test" not in load_corpus("bioc", tmp_path / "train.xml", None).notes

    def test_a_test_folder_without_train_is_refused(self, tmp_path):
        with pytest.raises(MedrelError, match="for train/, to go with test; found other/, test/"):
            load_corpus("brat", brat(tmp_path, test=notes("a"), other=notes("b")), None)

    def test_flat_notes_are_not_dropped_for_a_corpus_beside_them(self, tmp_path):
        flat = brat(tmp_path, flat=notes("ab")) / "flat"
        brat(flat / "old", train=notes("c"))
        with pytest.raises(MedrelError, match="has parts of its own, but is not alone"):
            load_corpus("brat", flat, None)

    def test_one_note_trains_and_the_other_splits_are_empty(self, tmp_path, tokenizer):
        found = rows(load_corpus("brat", brat(tmp_path, train=notes("a")), None), tokenizer, 0, 50)
        assert [len(found[split]) for split in PAIR_SPLITS] == [2, 2, 2, 0, 0]

    def test_a_relation_type_only_in_test_is_reported_and_kept(self, tmp_path, tokenizer, caplog):
        folder = brat(tmp_path, train=notes("ab"), test=notes("c", relation="new"))
        corpus = load_corpus("brat", folder, None)
        assert corpus.schema.relation_names == ("ADE-Drug",)
        assert corpus.notes["test"][0].relations[0].type == "new"
        assert "new from ADE to Drug (1)" in caplog.text
        assert [row["labels"] for row in rows(corpus, tokenizer, 0, 50)["test"]] == [[], []]

    def test_an_id_may_be_in_train_and_test(self, tmp_path, tokenizer, caplog):
        corpus = load_corpus("brat", brat(tmp_path, train=notes("a"), test=notes("a", gap=2)), 0)
        found = rows(corpus, tokenizer, 0, 50)
        assert found["test"][0]["length"] == found["train_all"][0]["length"] + 1
        assert not caplog.text
        load_corpus("brat", brat(tmp_path / "leak", train=notes("a"), test=notes("a")), 0)
        assert "same text as a training note" in caplog.text

    def test_a_mismatched_mention_is_tested_but_not_trained_on(self, tmp_path, tokenizer):
        folder = brat(tmp_path, train=notes("a"), dev=notes("b"), test=notes("c"))
        for file in (folder / "train/a.ann", folder / "test/c.ann"):
            file.write_text(file.read_text().replace("aspirin", "heparin"))
        found = rows(load_corpus("brat", folder, None), tokenizer, 0, 50)
        assert [row["tail"] for row in found["train_all"]] == ["T1"]
        assert [row["tail"] for row in found["test"]] == ["T1", "T3"]


class TestPairs:
    def test_max_lengths_cover_99_percent_of_each_type(self, tmp_path, tokenizer):
        train = [note(n, gap=n) for n in range(1, 101)] + notes(["x"], relation="close")
        corpus = load_corpus("brat", brat(tmp_path, train=train, dev=notes("v")), None)
        bare = len(tokenizer.tokenize("zorvex rash")) + 6
        assert choose_max_lengths(corpus, tokenizer, None) == {
            "ADE-Drug": bare + 99,
            "close": bare + 1,
        }
        assert choose_max_lengths(corpus, tokenizer, None, 40) == {
            "ADE-Drug": 40,
            "close": bare + 1,
        }
        assert choose_max_lengths(corpus, tokenizer, 64) == {"ADE-Drug": 64, "close": 64}
        with pytest.raises(MedrelError, match="no room"):
            choose_max_lengths(corpus, tokenizer, 0)

    def test_made_and_n2c2_have_the_papers_max_lengths(self, tokenizer):
        made = choose_max_lengths(load_corpus("made", None, None), tokenizer, None)
        n2c2 = choose_max_lengths(load_corpus("n2c2", None, None), tokenizer, None)
        assert (made["adverse"], made["reason"], made["do"]) == (512, 512, 182)
        assert (n2c2["ADE-Drug"], n2c2["Reason-Drug"], n2c2["Form-Drug"]) == (100, 100, 70)

    def test_training_notes_are_cleaned_and_tokenized_once(self, tmp_path, tokenizer, monkeypatch):
        marked = replace(note("a"), text=note("a").text.replace(" a ", "\fa "))
        corpus = load_corpus("brat", brat(tmp_path, train=[marked], dev=notes("v")), None)
        seen, tokenize = [], tokenization.tokenize_notes
        monkeypatch.setattr(
            tokenization,
            "tokenize_notes",
            lambda notes, t: seen.extend(notes) or tokenize(notes, t),
        )
        rows(corpus, tokenizer)
        (tokenized,) = tokenized_notes(corpus, tokenizer)
        assert [document.id for document in seen] == ["a", "v"]
        assert tokenized.document.text.startswith("zorvex\na rash")

    def test_a_row_is_a_tagged_span(self, tmp_path, tokenizer):
        corpus = load_corpus("brat", brat(tmp_path, train=notes("a")), None)
        pairs = load_pairs(corpus, tokenizer, {"ADE-Drug": 50}, 0, ["train_edge"])
        assert list(pairs) == ["train_edge"]
        assert not pairs["train_edge"].cache_files
        assert pairs["train_edge"][0] == {
            **{"note_id": "a", "head": "T2", "tail": "T1", "head_type": "ADE", "tail_type": "Drug"},
            "labels": ["ADE-Drug"],
            "length": len(tokenizer.tokenize("zorvex a rash")) + 6,
            "text": "<tail>zorvex</tail> a <head>rash</head>",
        }

    @pytest.mark.parametrize(
        ("head", "tail", "expected"),
        [
            ((0, 1), (0, 3), "<tail><head>a</head>bc</tail>"),
            ((1, 3), (1, 3), "<head><tail>bc</tail></head>"),
            ((0, 2), (1, 4), "<head>a<tail>b</head>cd</tail>"),
        ],
    )
    def test_overlapping_mentions_are_tagged(self, head, tail, expected):
        assert tagged_span("abcd", head, tail) == expected

    def test_builders_work_as_datasets_builders_and_are_never_stale(self, tmp_path, tiny_encoder):
        folder = brat(tmp_path / "corpus", train=notes("a"))

        def first_text():
            builder = BratBuilder(
                data_dir=folder, tokenizer_name=str(tiny_encoder), cache_dir=tmp_path / "cache"
            )
            builder.download_and_prepare()
            return builder.as_dataset("train_edge")[0]["text"]

        before = first_text()
        (folder / "train/a.txt").write_text(note("a").text.replace(" a ", " b "))
        assert first_text() == before.replace(" a ", " b ") != before
        assert {stat.S_IMODE(p.stat().st_mode) for p in (tmp_path / "cache").iterdir()} == {0o700}
        builder = MadeBuilder("notes")
        builder.download_and_prepare()
        assert builder.as_dataset().num_rows == sizes(load_corpus("made", None, None))


@pytest.fixture(scope="module")
def build(tiny_encoder):
    def run(dataset, *flags):
        flags = ["--dataset", dataset, "--tokenizer_name", tiny_encoder, *flags]
        assert main(list(map(str, flags))) == 0

    return run


@pytest.fixture(scope="module")
def built(build, tmp_path_factory):
    """The files of a small corpus in MADE's layout, and the dataset built from them."""
    folder = tmp_path_factory.mktemp("built")
    documents = list(generate_corpus(8, seed=0))
    write_documents(documents[:6], folder / "files/MADE-1.0", "made")
    write_documents(documents[6:], folder / "files/made_test_data", "made")
    build("made", "--data_dir", folder / "files", "--output_dir", folder / "out", "--seed", 7)
    return folder / "files", folder / "out"


class TestBuiltDatasets:
    def test_it_gives_what_its_files_give(self, built, tokenizer):
        files, out = built
        original, stored = load_corpus("made", files, 7), load_corpus(str(out), None, None)
        assert replace(stored, stored=None) == original
        assert rows(stored, tokenizer) == rows(original, tokenizer)

    def test_other_settings_rebuild_the_pairs_but_keep_the_notes(self, built, tiny_encoder):
        files, out = built
        tokenizer, other = (AutoTokenizer.from_pretrained(tiny_encoder) for _ in range(2))
        other.add_tokens(["with her family"])
        original, stored = load_corpus("made", files, 7), load_corpus(str(out), None, 8)
        assert stored.notes == original.notes
        as_built = rows(stored, tokenizer, 7)
        for settings in ((tokenizer, 8), (tokenizer, 7, 40), (other, 7)):
            assert as_built != rows(stored, *settings) == rows(original, *settings)

    def test_stock_load_dataset_opens_it_and_it_is_private(self, built, tokenizer, tmp_path):
        _, out = built
        corpus = load_corpus(str(out), None, None)
        pairs = datasets.load_dataset(str(out), cache_dir=tmp_path)
        assert {split: part.to_list() for split, part in pairs.items()} == rows(corpus, tokenizer)
        assert datasets.load_dataset(str(out), "notes", cache_dir=tmp_path).num_rows == sizes(
            corpus
        )
        assert not any(path.stat().st_mode & 0o077 for path in (out, *out.rglob("*")))

    def test_the_card_has_our_counts_and_the_papers_but_no_text_or_path(self, built, tokenizer):
        files, out = built
        card = (out / "README.md").read_text()
        test = rows(load_corpus("made", files, 7), tokenizer)["test"]
        positives = sum(bool(row["labels"]) for row in test)
        negatives = len(test) - positives
        ours = f"{positives} | {negatives} | {negatives / positives:.1f}"
        assert f"| Overall | {ours} | 4,127 | 36,294 | 8.8 |" in card
        assert "| 98.0 | 107.8 | 55 | 511 |" in card
        for figure in ("lengths_ade_reason.png", "lengths_rest.png"):
            assert figure in card
            assert (out / figure).read_bytes().startswith(b"\x89PNG")
        for text in (card, (out / MANIFEST).read_text()):
            assert "lisinopril" not in text
            assert str(out.parents[1]) not in text

    def test_the_sample_is_labelled_and_not_set_beside_the_paper(self, build, tmp_path, capsys):
        build("n2c2", "--output_dir", tmp_path / "out", "--max_seq_length", 20)
        for shown in (capsys.readouterr().out, (tmp_path / "out/README.md").read_text()):
            assert "model-labelled" in shown
            assert "Possible negatives" in shown
            assert "Paper" not in shown
        corpus = load_corpus(str(tmp_path / "out"), None, None)
        assert corpus.is_sample
        assert set(choose_max_lengths(corpus, None, None).values()) == {20}

    def test_each_push_is_seen_and_needs_no_files(self, build, tmp_path):
        hub = tmp_path / "hub"
        for gap in (1, 2):
            folder = brat(tmp_path / "files", train=notes("a", gap=gap))
            flags = ("--push_to_hub", "--hub_dataset_id", "team/notes", "--hub_dir", hub)
            build("brat", "--data_dir", folder, *flags)
            shutil.rmtree(folder)
            pairs = datasets.load_dataset(
                str(hub / "datasets/team/notes"), cache_dir=tmp_path / "c"
            )
            assert pairs["train_edge"][0]["text"].count(" a") == gap
        assert load_corpus("team/notes", None, None, hub).notes["train"] == notes("a", gap=2)
        with pytest.raises(SystemExit):
            build("n2c2", "--output_dir", hub / "datasets/team/notes")
        assert load_corpus("team/notes@1", None, None, hub).notes["train"] == notes("a", gap=1)

    def test_rebuilding_replaces_a_dataset_even_with_one_without_relations(
        self, build, built, tmp_path, tokenizer
    ):
        out = shutil.copytree(built[1], tmp_path / "out")
        folder = brat(tmp_path / "files", train=notes("ab", relation=None))
        build("brat", "--data_dir", folder, "--output_dir", out)
        corpus = load_corpus(str(out), None, None)
        assert corpus.schema.entity_types == ("ADE", "Drug")
        assert not any(rows(corpus, tokenizer).values())
        assert (len(list(out.rglob("*.parquet"))), list(out.glob("*.png"))) == (2, [])
        assert datasets.load_dataset(str(out), cache_dir=tmp_path / "c").num_rows == sizes(corpus)

    @pytest.mark.parametrize("relation", ["ADE-Drug", None])
    def test_jsonl_keeps_its_attributes_and_meta(self, build, tmp_path, relation):
        metas = [{"person_id": 12, "text": "µ", "tags": ["a"]}, {"person_id": "x9"}, {}]
        originals = [
            replace(
                d,
                entities=(replace(d.entities[0], attributes={"status": d.id}), *d.entities[1:]),
                meta=meta,
            )
            for d, meta in zip(notes("abc", relation=relation), metas, strict=True)
        ]
        write_documents(originals, tmp_path / "notes.jsonl", "jsonl")
        build("jsonl", "--data_dir", tmp_path / "notes.jsonl", "--output_dir", tmp_path / "out")
        stored = load_corpus(str(tmp_path / "out"), None, None)
        assert sorted(sum(stored.notes.values(), []), key=lambda d: d.id) == originals  # noqa: RUF017
        assert stored.schema.attributes[0].values == ("a", "b", "c")
        card = (tmp_path / "out/README.md").read_text()
        assert "| Drug with status | 2 | 1 |" in card
        assert "x9" not in card

    def test_format_1_pairs_are_rebuilt_where_cleaning_changes_a_note(self, build, tmp_path):
        for text, is_kept in ((" a ", True), ("\fa ", False)):
            marked = replace(note("a"), text=note("a").text.replace(" a ", text))
            write_documents([marked], tmp_path / "a.jsonl", "jsonl")
            build("jsonl", "--data_dir", tmp_path / "a.jsonl", "--output_dir", tmp_path / "out")
            manifest = tmp_path / "out" / MANIFEST
            manifest.write_text(
                json.dumps(json.loads(manifest.read_text()) | {"format_version": 1})
            )
            stored = load_corpus(str(tmp_path / "out"), None, None).stored
            assert bool(stored.tokenizer_digest) == is_kept

    def test_type_names_stay_text_in_the_card(self, build, tmp_path):
        folder = brat(tmp_path / "files", train=notes("a", relation="<b>|[x]"))
        build("brat", "--data_dir", folder, "--output_dir", tmp_path / "out")
        card = (tmp_path / "out/README.md").read_text()
        assert r"| \<b\>\|\[x\] |" in card
        assert "<b>" not in card

    def test_a_newer_or_damaged_dataset_is_refused(self, built, tmp_path):
        out = shutil.copytree(built[1], tmp_path / "out")
        next(out.glob("notes/test-*")).write_bytes(b"cut")
        with pytest.raises(MedrelError, match=r"test-\w+\.parquet is missing or damaged"):
            load_corpus(str(out), None, None)
        (out / MANIFEST).write_text(json.dumps({"format_version": 99}))
        with pytest.raises(MedrelError, match="newer release"):
            load_corpus(str(out), None, None)
        with pytest.raises(MedrelError, match="not a built dataset"):
            load_corpus(str(built[0]), None, None)

    @pytest.mark.parametrize(
        ("flags", "message"),
        [
            ([], "give --output_dir"),
            (["--output_dir", "mine"], "something other than a built dataset"),
            (["--output_dir", "new", "--hub_dataset_id", "x"], "need --push_to_hub"),
            (["--output_dir", "new", "--seed", "-1"], "the seed must be"),
            (["--output_dir", "new", "--tokenizer_name", "mine"], "cannot load the tokenizer"),
            (["--push_to_hub", "--hub_dataset_id", "../x"], "not a hub name"),
            (["--push_to_hub", "--hub_dataset_id", "made"], "means the builder"),
        ],
    )
    def test_bad_requests_end_in_one_line(
        self, build, tmp_path, monkeypatch, capsys, flags, message
    ):
        monkeypatch.chdir(write_files(tmp_path, {"mine/README.md": "mine"}))
        with pytest.raises(SystemExit, match="2"):
            build("made", *flags)
        assert message in capsys.readouterr().err
        assert [path.name for path in tmp_path.rglob("*")] == ["mine", "README.md"]
