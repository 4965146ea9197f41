"""Convert turn restrictions between ways to banned turns between links."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from .network import TURN_SCHEMA


class Restriction(NamedTuple):
    is_mandatory: bool  # True for an only_* restriction, False for no_*
    from_way: int
    via_node: int
    to_way: int


def compute_banned_turns(links: pl.DataFrame, restrictions: Sequence[Restriction]) -> pl.DataFrame:
    """Return every turn that `restrictions` forbid.

    Skip a restriction whose ways do not reach its via node, and one whose ways continue through
    that node, because the direction is then ambiguous.
    """
    if not restrictions:
        return TURN_SCHEMA.to_frame()
    arriving = _list_link_ends(links, "to_node", "from_node").rename(
        {"link": "from_link", "way": "from_way"}
    )
    leaving = _list_link_ends(links, "from_node", "to_node").rename({"link": "to_link"})
    is_target_way = pl.col("way") == pl.col("to_way")
    return (
        pl.DataFrame(restrictions, schema=Restriction._fields, orient="row")
        .with_row_index("rule")
        .join(arriving, on=["from_way", "via_node"])
        .join(leaving, on="via_node")
        .filter(is_target_way.sum().over("rule") == 1, is_target_way != pl.col("is_mandatory"))
        .select(TURN_SCHEMA.names())
        .unique()
        .sort(TURN_SCHEMA.names())
    )


def _list_link_ends(links: pl.DataFrame, end: str, other_end_if_two_way: str) -> pl.DataFrame:
    ends = [(links, end), (links.filter(~pl.col("oneway")), other_end_if_two_way)]
    return pl.concat(
        subset.select(link="link_id", way="osm_way_id", via_node=node) for subset, node in ends
    ).unique()
