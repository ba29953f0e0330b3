"""Light commands stay light. The layers themselves are held by `make lint`."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def loaded_after(code, *arguments):
    heavy = {"torch", "transformers", "transformers.trainer", "datasets", "evaluate", "scipy"}
    script = f"import sys\n{code}\nprint(*{heavy} & set(sys.modules))"
    command = [sys.executable, "-c", script, *arguments]
    return set(subprocess.check_output(command, cwd=ROOT, text=True).split())


def test_joint_models_extract_without_torch(trained):
    code = (
        "from medrel import Extractor\n"
        "for model in ('starter', sys.argv[1]):\n"
        "    extractor = Extractor.from_pretrained(model=model, device='cpu')\n"
        "    assert extractor.table(['Continue lisinopril 10 mg daily.']).num_rows"
    )
    assert loaded_after(code, trained("joint")) == set()


def test_other_models_extract_without_the_training_libraries(trained):
    code = (
        "from medrel import Extractor\n"
        "Extractor.from_pretrained(*sys.argv[1:])('Take aspirin daily.')"
    )
    loaded = loaded_after(code, trained("transformer"), trained("shared"))
    assert loaded - {"scipy"} == {"torch", "transformers"}
