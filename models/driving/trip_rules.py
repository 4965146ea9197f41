"""Classify a trip's event counts as a style, by the paper's rule or the length-adjusted one."""

from typing import Literal, Self

import numpy as np
import polars as pl
lazy from sklearn.linear_model import PoissonRegressor

from fleettopics.models.driving.clustering import (
    Projection,
    find_nearest_centres,
    fit_k_means,
    fit_pca,
    limit_to_one_thread,
)
from fleettopics.models.driving.stored import FloatArray, StoredModel

MIN_EXPLAINED_VARIANCE = 0.99
# Each style requires this multiple of the event rate of the style below it.
STYLE_RATE_FACTOR = 2.0
# Absolute minimums for (aggressive, risky), independent of the fleet's rate.
MIN_EVENTS = (3, 6)
MIN_EVENTS_PER_KM = (0.15, 0.4)


class PaperRule(StoredModel):
    """Divide the counts by exposure, run k-means, then run k-means on the upper cluster."""

    recipe: Literal["paper"] = "paper"
    medians: FloatArray
    rates: FloatArray
    projection: Projection
    first: FloatArray
    second: FloatArray

    @classmethod
    def fit_counts(
        cls,
        counts: np.ndarray,
        exposure: np.ndarray,
        distance_km: np.ndarray,
        names: list[str],
        seed: int,
    ) -> tuple[Self, pl.DataFrame]:
        medians = np.nanmedian(counts, axis=0)
        rates = _compute_rates(counts, exposure, medians)
        projection, table = fit_pca(rates, names, MIN_EXPLAINED_VARIANCE, standardise=False)
        points, totals = projection.project_features(rates), rates.sum(axis=1)
        first_centres = _fit_two_centres(points, totals, seed)
        is_upper = find_nearest_centres(points, first_centres) == 1
        # A single initialisation often misses the small risky cluster.
        second_centres = _fit_two_centres(points[is_upper], totals[is_upper], seed, restarts=30)
        baseline_rates = rates[~is_upper].mean(axis=0)
        return cls(
            medians=medians,
            rates=baseline_rates,
            projection=projection,
            first=first_centres,
            second=second_centres,
        ), table

    def predict_calm_counts(self, exposure: np.ndarray) -> np.ndarray:
        return np.outer(exposure, self.rates)

    def project_counts(self, counts: np.ndarray, exposure: np.ndarray) -> np.ndarray:
        return self.projection.project_features(_compute_rates(counts, exposure, self.medians))

    def predict_levels(
        self, counts: np.ndarray, exposure: np.ndarray, distance_km: np.ndarray
    ) -> np.ndarray:
        points = self.project_counts(counts, exposure)
        return find_nearest_centres(points, self.first) * (
            1 + find_nearest_centres(points, self.second)
        )


class MeanCountModel(StoredModel):
    """The fleet's mean event counts as a function of a trip's exposure.

    Short trips are more urban, so the event rate decreases with length. The log rate is quadratic
    in the log exposure, and constant outside `span`.
    """

    span: FloatArray
    coefficients: FloatArray

    @classmethod
    def fit_counts(cls, counts: np.ndarray, exposure: np.ndarray) -> Self:
        span = np.quantile(np.log(exposure), [0.01, 0.99])
        coefficients = np.zeros((counts.shape[1], 3))
        for feature_coefficients, values in zip(coefficients, counts.T, strict=True):
            event_counts, known_exposure = values[~np.isnan(values)], exposure[~np.isnan(values)]
            rate = max(event_counts.sum(), 0.5) / known_exposure.sum()
            feature_coefficients[0] = np.log(rate)
            if event_counts.sum() > 0:
                # Regularise a small fleet's curve, so that it does not fit outlier drivers.
                regression = PoissonRegressor(alpha=5 / len(event_counts))
                with limit_to_one_thread():
                    regression.fit(
                        _build_design_matrix(known_exposure, span)[:, 1:],
                        event_counts / known_exposure / rate,
                        known_exposure,
                    )
                feature_coefficients += [regression.intercept_, *regression.coef_]
        return cls(span=span, coefficients=coefficients)

    def predict_means(self, exposure: np.ndarray) -> np.ndarray:
        return (
            np.exp(_build_design_matrix(exposure, self.span) @ self.coefficients.T)
            * exposure[:, None]
        )

    def compute_log_ratios(self, counts: np.ndarray, exposure: np.ndarray) -> np.ndarray:
        """Return log ratios to the mean counts, with a pseudocount of 2; 0 where missing."""
        return np.nan_to_num(np.log((counts + 2) / (self.predict_means(exposure) + 2)))

    def compute_totals(
        self, counts: np.ndarray, exposure: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each trip's observed and expected event totals, over its non-missing features."""
        return np.nansum(counts, axis=1), (self.predict_means(exposure) * ~np.isnan(counts)).sum(
            axis=1
        )


class GammaPrior(StoredModel):
    """A gamma prior on a trip's true ratio of events to the fleet's mean.

    If Poisson noise explains all variance between trips, the prior is narrow and all posterior
    means are nearly equal.
    """

    mean: float
    weight: float

    @classmethod
    def fit_counts(
        cls, events: np.ndarray, mean_counts: np.ndarray, *, robust: bool = False
    ) -> Self:
        """Fit by the method of moments. `robust` caps outliers, which inflate the variance."""
        mean = max(events.sum(), 0.5) / max(mean_counts.sum(), 1e-9)
        expected = mean * mean_counts
        if robust:
            events = np.minimum(events, 5 + 5 * expected)
        excess_variance = ((events - expected) ** 2 - events).sum() / max(
            (mean_counts**2).sum(), 1e-9
        )
        return cls(mean=mean, weight=mean / max(excess_variance, 1e-6 * mean))

    def estimate_ratios(self, events: np.ndarray, mean_counts: np.ndarray) -> np.ndarray:
        return (events + self.mean * self.weight) / (mean_counts + self.weight)

    def reaches_ratio(
        self, events: np.ndarray, mean_counts: np.ndarray, ratio: float
    ) -> np.ndarray:
        """Return whether both the observed ratio and its posterior mean reach `ratio`."""
        return (events >= ratio * mean_counts) & (
            self.estimate_ratios(events, mean_counts) >= ratio
        )


class LengthAdjustedRule(StoredModel):
    """The paper's two stages, applied to event counts relative to the fleet's mean.

    The clusters only determine the baseline ratio `calm`. A trip's style depends on its ratio to
    that baseline, so membership of the upper cluster does not label a trip, and the style is
    monotonic in the event count.
    """

    recipe: Literal["default"] = "default"
    norm: MeanCountModel
    projection: Projection
    first: FloatArray
    priors: tuple[GammaPrior, GammaPrior]
    calm: float
    risky_from: float

    @classmethod
    def fit_counts(
        cls,
        counts: np.ndarray,
        exposure: np.ndarray,
        distance_km: np.ndarray,
        names: list[str],
        seed: int,
    ) -> tuple[Self, pl.DataFrame]:
        count_model = MeanCountModel.fit_counts(counts, exposure)
        excess = count_model.compute_log_ratios(counts, exposure)
        projection, table = fit_pca(excess, names, MIN_EXPLAINED_VARIANCE, standardise=False)
        points = projection.project_features(excess)
        first_centres = _fit_two_centres(points, excess.sum(axis=1), seed)
        is_upper = find_nearest_centres(points, first_centres) == 1
        events, mean_counts = count_model.compute_totals(counts, exposure)
        prior = GammaPrior.fit_counts(events, mean_counts, robust=True)
        baseline_ratio = float(np.median(prior.estimate_ratios(events, mean_counts)[~is_upper]))

        is_flagged = prior.reaches_ratio(
            events, mean_counts, STYLE_RATE_FACTOR * baseline_ratio
        ) & _has_min_events(events, distance_km, 0)
        flagged_prior, risky_ratio = prior, STYLE_RATE_FACTOR**2 * baseline_ratio
        if is_flagged.any():
            flagged_prior = GammaPrior.fit_counts(events[is_flagged], mean_counts[is_flagged])
            ratios = np.log(
                flagged_prior.estimate_ratios(events[is_flagged], mean_counts[is_flagged])
            )
            lower, higher = np.exp(_fit_two_centres(ratios[:, None], ratios, seed).ravel())
            risky_ratio = max(np.sqrt(lower * higher), STYLE_RATE_FACTOR * lower)
        priors = (prior, flagged_prior)
        rule = cls(
            norm=count_model,
            projection=projection,
            first=first_centres,
            priors=priors,
            calm=baseline_ratio,
            risky_from=risky_ratio,
        )
        return rule, table

    def predict_calm_counts(self, exposure: np.ndarray) -> np.ndarray:
        return self.norm.predict_means(exposure) * self.calm

    def project_counts(self, counts: np.ndarray, exposure: np.ndarray) -> np.ndarray:
        return self.projection.project_features(self.norm.compute_log_ratios(counts, exposure))

    def predict_levels(
        self, counts: np.ndarray, exposure: np.ndarray, distance_km: np.ndarray
    ) -> np.ndarray:
        events, mean_counts = self.norm.compute_totals(counts, exposure)
        has_reached_stage = np.ones(len(counts), bool)
        levels = np.zeros(len(counts), np.int32)
        for stage, threshold in enumerate((STYLE_RATE_FACTOR * self.calm, self.risky_from)):
            has_reached_stage &= self.priors[stage].reaches_ratio(events, mean_counts, threshold)
            has_reached_stage &= _has_min_events(events, distance_km, stage)
            levels += has_reached_stage
        return levels


def _has_min_events(events: np.ndarray, distance_km: np.ndarray, stage: int) -> np.ndarray:
    return events >= np.maximum(MIN_EVENTS[stage], MIN_EVENTS_PER_KM[stage] * distance_km)


def _build_design_matrix(exposure: np.ndarray, span: np.ndarray) -> np.ndarray:
    return np.vander(np.log(exposure).clip(*span) - span.mean(), 3, increasing=True)


def _compute_rates(counts: np.ndarray, exposure: np.ndarray, medians: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(counts), medians, counts) / exposure[:, None]


def _fit_two_centres(
    points: np.ndarray, severity: np.ndarray, seed: int, restarts: int = 10
) -> np.ndarray:
    """Return two k-means centres by ascending `severity`. Identical points give equal centres."""
    if len(points) < 2 or np.ptp(points, axis=0).max() < 1e-9:
        return np.tile(points[0] if len(points) else np.zeros(points.shape[1]), (2, 1))
    centres = fit_k_means(points, 2, seed, restarts=restarts)
    labels = find_nearest_centres(points, centres)
    return centres[np.argsort(np.bincount(labels, severity) / np.bincount(labels))]
