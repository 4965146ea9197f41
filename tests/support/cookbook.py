import re
from pathlib import Path

COOKBOOK_PATH = Path(__file__).parents[2] / "docs" / "cookbook.md"


def read_recipes():
    """Return the cookbook's SQL queries, keyed by heading."""
    return dict(
        re.findall(r"^### (.*?)\n.*?```sql\n(.*?)```", COOKBOOK_PATH.read_text(), re.M | re.S)
    )
