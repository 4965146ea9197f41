"""Derive order, staleness and each command's targets from the steps' declarations."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from graphlib import TopologicalSorter
from typing import Any

from fleettopics.common.errors import SettingsError
from fleettopics.pipeline import change_log, freshness
from fleettopics.pipeline.context import Context
from fleettopics.pipeline.freshness import StepState
from fleettopics.pipeline.step import Step, StepRun, Table
from fleettopics.sql.database import Connection


class Pipeline:
    """The steps by name, in topological order; declaration order breaks ties."""

    def __init__(self, steps: Iterable[Step]) -> None:
        declared = {step.name: step for step in steps}
        ordinary = [name for name, step in declared.items() if not step.depends_on_all]
        self.dependencies = {
            name: ordinary if step.depends_on_all else [*step.requires, *step.depends_on]
            for name, step in declared.items()
        }
        sorter = TopologicalSorter(self.dependencies)
        sorter.prepare()
        self.steps: dict[str, Step] = {}
        ready: set[str] = set()
        while ready := ready | set(sorter.get_ready()):
            # Schedule background steps first, so that they overlap the next foreground step.
            name = min(
                ready,
                key=lambda name: (not declared[name].runs_in_background, [*declared].index(name)),
            )
            self.steps[name] = declared[name]
            ready.remove(name)
            sorter.done(name)

    @property
    def tables(self) -> list[Table]:
        return [table for step in self.steps.values() for table in step.tables]

    @property
    def derived_steps(self) -> set[str]:
        return {name for name, step in self.steps.items() if not step.is_input}

    @property
    def fast_steps(self) -> set[str]:
        """The derived steps that neither fit models nor depend on a step that does."""
        slow = [name for name, step in self.steps.items() if step.fits_models]
        return self.derived_steps - self.list_downstream(slow)

    def list_group(self, public_name: str) -> set[str]:
        return {name for name, step in self.steps.items() if step.public_name == public_name}

    def list_upstream(self, names: Iterable[str]) -> set[str]:
        """Return `names` and their transitive dependencies."""
        found = set(names)
        for name in reversed(self.steps):
            if name in found:
                found.update(self.dependencies[name])
        return found

    def list_downstream(self, names: Iterable[str]) -> set[str]:
        """Return `names` and their transitive dependents."""
        found = set(names)
        for name in self.steps:
            if found.intersection(self.dependencies[name]):
                found.add(name)
        return found

    def request_rebuild(self, connection: Connection, public_names: Iterable[str]) -> None:
        """Make the next refresh recompute these steps and those that depend on them."""
        names = set()
        for public_name in public_names:
            if not (group := self.list_group(public_name)):
                choices = dict.fromkeys(step.public_name for step in self.steps.values())
                raise SettingsError(
                    f"--rebuild {public_name}: no such step; the steps are {', '.join(choices)}"
                )
            names |= group
        # The request is stored, so that it persists after an interrupted run.
        for steps, version in (
            (self.list_downstream(names), freshness.DEPENDENT_VERSION),
            (names, freshness.REQUESTED_VERSION),
        ):
            freshness.set_version(connection, list(steps & self.derived_steps), version)

    def list_stale_steps(self, connection: Connection) -> list[str]:
        """Return the public names of the stale steps, assuming unchanged settings."""
        states = freshness.read_states(connection)
        stale: list[str] = []
        for name, step in self.steps.items():
            if step.is_input or not self._is_runnable(step, {*states, *stale}):
                continue
            state = states.get(name)
            if (
                state is None
                or state.version != step.version
                or self._list_changed_dependencies(step, states)
                or any(dependency in stale for dependency in self.dependencies[name])
            ):
                stale.append(name)
        # Report only groups named after a derived step, which excludes groups such as `roads`.
        groups = {self.steps[name].public_name for name in stale} & self.derived_steps
        return [name for name in self.steps if name in groups]

    def refresh(self, context: Context, targets: Iterable[str]) -> dict[str, Any]:
        """Run the input and stale steps in `targets` in order, and return {name: result}."""
        results: dict[str, Any] = {}
        futures: dict[str, Future[object]] = {}
        names = set(targets)
        selected = tuple(step for step in self.steps.values() if step.name in names)
        # One thread, so that a background step also waits for the earlier background steps.
        with ThreadPoolExecutor(1) as background:
            for step in selected:
                name = step.name
                if step.runs_in_background:
                    run_step = partial(self._run_step, step, selected)
                    futures[name] = background.submit(context.run_on_separate_connection, run_step)
                    continue
                for dependency in self.list_upstream([name]) & futures.keys():
                    futures[dependency].result()
                results[name] = self._run_step(step, selected, context)
            results |= {name: future.result() for name, future in futures.items()}
        self._trim_change_log(context.connection)
        return results

    def _run_step(self, step: Step, targets: tuple[Step, ...], context: Context) -> object:
        connection = context.connection
        states = freshness.read_states(connection)
        if step.refresh is None or not self._is_runnable(step, set(states)):
            return None
        if step.is_input:
            return step.refresh(context, StepRun(step, context, targets=targets))
        state, settings = states.get(step.name), step.get_settings(context)
        is_rebuild = state is not None and state.version != step.version
        is_full = state is None or is_rebuild or state.settings != settings
        changed = self._list_changed_dependencies(step, states)
        if not is_full and not changed:
            return None
        with context.measure_step(step.name):
            if step.is_incremental:
                change_log.collect_ranges(
                    connection, step.name, self.dependencies[step.name], is_full
                )
            is_requested = state is not None and state.version == freshness.REQUESTED_VERSION
            run = StepRun(step, context, settings, changed, is_rebuild, is_requested, targets)
            return step.refresh(context, run)

    def _is_runnable(self, step: Step, available: set[str]) -> bool:
        if step.requires or step.is_input:
            return available.issuperset(step.requires)
        return not available.isdisjoint(self.dependencies[step.name])

    def _list_changed_dependencies(
        self, step: Step, states: dict[str, StepState]
    ) -> frozenset[str]:
        revision = states[step.name].revision if step.name in states else 0
        return frozenset(
            name
            for name in self.dependencies[step.name]
            if name in states and states[name].revision > revision
        )

    def _trim_change_log(self, connection: Connection) -> None:
        # A step that is not runnable yet needs no log entries, since its first run is a full one.
        available = set(freshness.read_states(connection))
        subscriptions = [
            (name, producer)
            for name, step in self.steps.items()
            if step.is_incremental and self._is_runnable(step, available)
            for producer in self.dependencies[name]
        ]
        change_log.trim_log(connection, subscriptions)
