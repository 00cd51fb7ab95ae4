import json
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_published_schema_is_the_one_that_the_types_give():
    script = runpy.run_path(ROOT / "scripts/write_event_schema.py")
    assert json.loads(script["PATH"].read_text()) == script["schema"](), "run scripts/write_event_schema.py"
