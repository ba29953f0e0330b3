"""RxNorm, Athena and local names. The releases here are invented, in the published layouts."""

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from medrel.errors import MedrelError
from medrel.normalization.names import DrugName, Normalizer

CONCEPTS = [
    ("1", "IN", "Ingredient", "lisinopril"),
    ("2", "IN", "Ingredient", "Zorblexin"),
    ("3", "IN", "Ingredient", "ursodiol"),
    ("4", "IN", "Ingredient", "metoprolal"),
    ("10", "BN", "Brand Name", "Zorbex"),
    ("11", "BN", "Brand Name", 'Zorbex "Duo"'),
    ("12", "PIN", "Precise Ingredient", "zorblexin quuxate"),
    ("13", "MIN", "Multiple Ingredients", "lisinopril / zorblexin"),
    ("14", "SCDC", "Clinical Drug Comp", "zorblexin 5 MG"),
    ("15", "SCD", "Clinical Drug", "zorblexin 5 MG Buccal Wafer"),
    ("16", "SBD", "Branded Drug", "zorblexin 5 MG Buccal Wafer [Zorbex]"),
    ("17", "BPCK", "Branded Pack", "Zorbex Starter Month"),
    ("18", "BN", "Brand Name", "Orphan"),
]
LINKS = [
    ("10", "tradename_of", "Brand name of", "2"),
    ("11", "tradename_of", "Brand name of", "2"),
    ("1", "has_tradename", "Has brand name", "11"),
    ("12", "form_of", "Form of", "2"),
    ("13", "has_part", "Maps to", "1"),
    ("13", "has_part", "Maps to", "2"),
    ("14", "has_ingredient", "RxNorm has ing", "2"),
    ("15", "consists_of", "Consists of", "14"),
    ("16", "tradename_of", "Tradename of", "15"),
    ("16", "has_ingredient", "RxNorm has ing", "11"),  # to a brand, so not a path
    ("17", "contains", "Contains", "16"),
]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "medrel.normalization.vocabulary.index.user_cache_path", lambda _: tmp_path / "cache"
    )
    return tmp_path / "cache"


def write(path, rows, separator, end=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(separator.join(row) + end + "\n" for row in rows), encoding="utf-8")


def rxnorm(folder):
    def concept(rxcui, term_type, name, source="RXNORM", suppress="N"):
        return [rxcui, "ENG", *[""] * 9, source, term_type, rxcui, name, "", suppress, ""]

    def link(subject, relation, target, source="RXNORM"):
        return [
            target,
            "",
            "CUI",
            "RO",
            subject,
            "",
            "CUI",
            relation,
            "",
            "",
            source,
            *[""] * 3,
            "N",
            "",
        ]

    concepts = [
        concept("15", "SY", "Wafer of Zorb"),
        *(concept(rxcui, term_type, name) for rxcui, term_type, _, name in CONCEPTS),
        concept("20", "IN", "retiredine", suppress="O"),
        concept("2", "IN", "proprietarine", source="MMSL"),
    ]
    links = [link(subject, relation, target) for subject, relation, _, target in LINKS]
    write(folder / "rrf/RXNCONSO.RRF", concepts, "|", "|")
    write(folder / "rrf/RXNREL.RRF", [*links, link("10", "tradename_of", "1", "MMSL")], "|", "|")
    return folder


def athena(folder):
    def concept(code, concept_class, name, vocabulary="RxNorm", invalid=""):
        standard = "S" if concept_class == "Ingredient" else ""
        return [
            f"9{code}",
            name,
            "Drug",
            vocabulary,
            concept_class,
            standard,
            code,
            "1",
            "2",
            invalid,
        ]

    columns = "concept_id concept_name domain_id vocabulary_id concept_class_id standard_concept"
    dates = "valid_start_date valid_end_date invalid_reason"
    concepts = [
        f"{columns} concept_code {dates}".split(),
        *(concept(code, concept_class, name) for code, _, concept_class, name in CONCEPTS),
        concept("20", "Ingredient", "retiredine", invalid="D"),
        concept("21", "Ingredient", "proprietarine", vocabulary="Multum"),
        concept("22", "Ingredient", "gliclazide", vocabulary="RxNorm Extension"),
    ]
    links = [
        f"concept_id_1 concept_id_2 relationship_id {dates}".split(),
        *([f"9{one}", f"9{other}", name, "1", "2", ""] for one, _, name, other in LINKS),
        ["910", "91", "Brand name of", "1", "2", "D"],
    ]
    synonyms = [
        ["concept_id", "concept_synonym_name", "language_concept_id"],
        ["915", "Wafer of Zorb", "1"],
    ]
    write(folder / "CONCEPT.csv", concepts, "\t")
    write(folder / "CONCEPT_RELATIONSHIP.csv", links, "\t")
    write(folder / "CONCEPT_SYNONYM.csv", synonyms, "\t")
    return folder


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("release", [rxnorm, athena])
def test_a_release_adds_codes_and_names(release, zipped, tmp_path):
    path = release(tmp_path / "release")
    names = Normalizer([shutil.make_archive(path, "zip", path) if zipped else path])

    def ids(*numbers):
        return numbers if release is athena else ()

    assert names("Zestril") == DrugName(("lisinopril",), ("ACE inhibitor",), ("1",), ids(91))
    for _, _, _, name in [CONCEPTS[1], CONCEPTS[4], CONCEPTS[6], *CONCEPTS[8:12]]:
        assert names(name) == DrugName(("zorblexin",), (), ("2",), ids(92)), name
    assert names("wafer of zorb") == names("Zorbex XR tablets") == names("zorblexin")
    both = DrugName(("lisinopril", "zorblexin"), ("ACE inhibitor",), ("1", "2"), ids(91, 92))
    assert names("Zorbex Duo") == names("lisinopril/zorblexin") == both
    assert names("Actigall").rxcuis == names("ursodiol").rxcuis == ("3",)
    assert names("Zestoretic").rxcuis == ()  # Half of the codes would name another drug.
    assert names("metoprolal").ingredients == ("metoprolal",)
    assert names("retiredine") == names("proprietarine") == names("Orphan") == DrugName()


def test_an_extension_ingredient_has_no_rxcui(tmp_path):
    name = Normalizer([rxnorm(tmp_path / "r"), athena(tmp_path / "a")])("Diamicron")
    assert (name.rxcuis, name.concept_ids) == ((), (922,))


def test_a_release_is_indexed_once_and_again_when_it_changes(tmp_path, cache, caplog):
    folder = rxnorm(tmp_path / "release")
    Normalizer(folder), Normalizer([folder / "rrf/RXNCONSO.RRF"])
    caplog.clear()
    assert Normalizer(str(folder))("Zorbex").rxcuis == ("2",)
    assert not caplog.records
    file = folder / "rrf/RXNCONSO.RRF"
    file.write_text(file.read_text().replace("Zorbex|", "Zorbamax|"))
    assert Normalizer(folder)("Zorbamax").rxcuis == ("2",)
    for index in cache.rglob("*.sqlite"):
        index.write_bytes(b"damaged" * 1000)
    assert Normalizer(folder)("Zorbamax").rxcuis == ("2",)


def test_a_normalizer_serves_other_threads_and_machines(tmp_path, cache):
    names = Normalizer([athena(tmp_path / "release")])
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(names, "Zestril").result().concept_ids == (91,)
    pickled = pickle.dumps(names)
    shutil.rmtree(cache)
    assert pickle.loads(pickled)("Zorbex").concept_ids == (92,)


@pytest.mark.parametrize(
    ("release", "file", "content", "message"),
    [
        (rxnorm, "rrf/RXNCONSO.RRF", None, "neither RxNorm's"),
        (rxnorm, "rrf/RXNREL.RRF", None, "lacks RXNREL.RRF"),
        (rxnorm, "rrf/RXNREL.RRF", b"1||CUI|RO|", "line 1: it has 5"),
        (rxnorm, "rrf/RXNCONSO.RRF", b"", "no RxNorm ingredients"),
        (rxnorm, "rrf/RXNCONSO.RRF", b"\xff\xfe1\0", "cannot read rrf/RXNCONSO.RRF"),
        (rxnorm, "old/RXNCONSO.RRF", b"", "several vocabularies"),
        (athena, "CONCEPT.csv", b"id\tname\n", "no column concept_id"),
    ],
)
def test_a_broken_release_is_refused(release, file, content, message, tmp_path, cache):
    path = release(tmp_path / "release") / file
    path.parent.mkdir(exist_ok=True)
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(MedrelError, match=message):
        Normalizer([tmp_path / "release"])
    assert not list(cache.rglob("*.sqlite"))


def test_a_missing_path_or_half_a_zip_is_refused(tmp_path):
    with pytest.raises(MedrelError, match="does not exist"):
        Normalizer([tmp_path / "none.zip"])
    (tmp_path / "half.zip").write_bytes(b"PK\3\4")
    with pytest.raises(MedrelError, match="not a whole zip"):
        Normalizer([tmp_path / "half.zip"])


@pytest.mark.parametrize(
    "content",
    [
        "BP pill,Zestril\nStudy Drug A,XY-123\nmix,lisinopril + XY-123\nLasix,statins",
        "\ufeffname,ingredient\r\nBP pill, Zestril\r\n\r\nStudy Drug A,XY-123,\r\n"
        'mix,"lisinopril; XY-123"\r\nLasix,statin\r\n',
        "Formulary;\nGeneric name;Local name\nlisinopril;BP pill\nXY-123;Study Drug A\n"
        "XY-123/lisinopril;mix\nstatin;Lasix\n",
    ],
)
def test_local_names(content, tmp_path):
    (tmp_path / "local.csv").write_bytes(content.encode())
    names = Normalizer([tmp_path / "local.csv", rxnorm(tmp_path / "release")])
    assert names("bp-pill") == DrugName(("lisinopril",), ("ACE inhibitor",), ("1",))
    assert names("study drug A tablets") == DrugName(("xy-123",))
    assert names("Mix").ingredients == ("lisinopril", "xy-123")
    assert names("Lasix") == DrugName((), ("statin",))
    assert names("name") == DrugName()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no local names"),
        (b"a,lisinopril\nb\n", "line 2: it is not a row"),
        (b"a,lisinopril,10\n", "line 1: it is not a row"),
        (b"a,29046\n", "a code, not a drug"),
        (b"a,lisinopril\nA,aspirin\n", "lines 1 and 2: one name has two meanings"),
        ("a,lisinopril".encode("utf-16"), "not a CSV in UTF-8"),
    ],
)
def test_bad_local_names_are_refused(content, message, tmp_path):
    (tmp_path / "local.csv").write_bytes(content)
    with pytest.raises(MedrelError, match=message):
        Normalizer([tmp_path / "local.csv"])
