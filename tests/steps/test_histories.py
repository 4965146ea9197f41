from collections import Counter

from history_machine import run_histories


def test_random_command_histories_equal_the_reference_run(server):
    statistics = Counter()
    run_histories(server, history_count=6, random_seed=0, statistics=statistics)

    assert statistics["histories with prune"] > 0
    assert statistics["relations compared"] > 40 * statistics["histories"]
