"""Read the documents of a loaded and matched dataset, without writing to it."""

import argparse

from fleettopics.models.topics.dated_words import DatedWords
from fleettopics.models.topics.tuning import FitOptions
from fleettopics.settings.topics import TopicSettings
from fleettopics.sql.database import Database
from fleettopics.sql.embedded.server import EmbeddedServer
from fleettopics.steps.topics.fit import build_fit_options, read_period

ANALYSES = TopicSettings().resolve_analyses()


def create_argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--database", help="URL; default: the embedded database")
    parser.add_argument("--schema", default="fleet")
    return parser


def read_words(
    options: argparse.Namespace, analysis: str, period: str
) -> tuple[DatedWords, FitOptions]:
    database = Database(options.database or EmbeddedServer().start(), options.schema)
    period_data = read_period(database, (analysis, period, ANALYSES[analysis]))
    if not period_data:
        raise SystemExit(f"{options.schema} has no words for {analysis}, {period}")
    return period_data.documents.dated_words, build_fit_options(period_data.settings)
