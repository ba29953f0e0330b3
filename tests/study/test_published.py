import pytest

from medrel.schema import MADE, N2C2
from medrel.study import published


@pytest.mark.parametrize("schema", [MADE, N2C2], ids=lambda schema: schema.name)
class TestTranscription:
    def test_counts_add_up_to_the_papers_totals(self, schema):
        for table in published.PAIR_COUNTS[schema.name].values():
            by_type = [table[name] for name in schema.relation_names]
            assert tuple(map(sum, zip(*by_type, strict=True))) == table[published.OVERALL]

    def test_f1_follows_from_precision_and_recall(self, schema):
        for system in ("random", "edge"):
            table = published.SCORES[schema.name][system]
            assert set(table) == {*schema.relation_names, "Overall", "ADE+Reason"}
            for precision, recall, f1 in table.values():
                assert f1 == pytest.approx(2 / (1 / precision + 1 / recall), abs=0.0015)
