import warnings

import pytest


@pytest.mark.parametrize("category", [DeprecationWarning, FutureWarning])
def test_deprecated_call_in_our_code_fails_a_test(category):
    with pytest.raises(category):
        warnings.warn_explicit("deprecated", category, "bulk.py", 1, module="fleettopics.sql.bulk")
