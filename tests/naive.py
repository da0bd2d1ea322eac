"""The formulas of doc/algorithms.md, transcribed row by row, in exact arithmetic where possible."""

import math
from fractions import Fraction

import numpy as np


def boundaries(column, bins):
    """Return the lowest value of each bin but the first."""
    values = sorted(value for value in column if math.isfinite(value))
    starts = [p for p in range(1, len(values)) if values[p] != values[p - 1]]
    if len(starts) >= bins:
        targets = [i * len(values) // bins for i in range(1, bins)]
        starts = sorted({min(starts, key=lambda p, t=t: (abs(p - t), p)) for t in targets})
    return [values[p] for p in starts]


class Ranks:
    """The ranks of a table; `rows` are the indices of those that take part."""

    def __init__(self, data, bins=10):
        self.rows = [
            row
            for row in range(len(data))
            if not math.isnan(data.Y[row]) and (not data.has_weights() or data.W[row])
        ]
        self.y = {row: int(data.Y[row]) for row in self.rows}
        self.classes = sorted(set(self.y.values()))
        self.w = {row: Fraction(data.W[row] if data.has_weights() else 1) for row in self.rows}
        self.total = sum(self.w.values())
        self.codes = []
        for var, column in zip(data.domain.attributes, data.X.T, strict=True):
            cuts = boundaries(column[self.rows], bins)
            self.codes.append(
                {
                    row: int(column[row])
                    if var.is_discrete
                    else sum(column[row] >= c for c in cuts)
                    for row in self.rows
                    if math.isfinite(column[row])
                }
            )

    def members(self, label):
        return [row for row in self.rows if self.y[row] == label]

    def occupied(self, feature):
        return sorted(set(self.codes[feature].values()))

    def rank_among(self, rows, label):
        best = sum(self.w[row] for row in rows if self.y[row] == label) / self.total
        rest = sum(self.w[row] for row in rows if self.y[row] != label) / self.total
        return best**2 / (best + rest)

    def rank(self, feature, code, label):
        return self.rank_among([r for r, c in self.codes[feature].items() if c == code], label)

    def score(self, feature, kind):
        occupied, known = self.occupied(feature), list(self.codes[feature])
        if len(occupied) < 2:
            return 0
        ranks = [self.rank(feature, code, label) for code in occupied for label in self.classes]
        if kind == "max":
            return max(ranks)
        base = sum(self.rank_among(known, label) for label in self.classes)
        share = sum(self.w[row] for row in known) / self.total
        chance = Fraction(len(occupied) - 1, len(known) - 1) * (share - base)
        return max(0, sum(ranks) - base - chance)

    def scores(self, kind):
        return [self.score(feature, kind) for feature in range(len(self.codes))]

    def quota(self, label, keep, shares):
        keep = Fraction(str(keep))
        if shares != "equal":
            return keep * len(self.members(label))
        smallest = min(len(self.members(each)) for each in self.classes)
        return min(keep * len(self.rows) / len(self.classes), smallest)

    def by_criteria(self, keep=0.15, minimum=1, shares="needed"):
        """Return the rows kept, and the rows left after each applied criterion."""
        kept, left = [], []
        for label in self.classes:
            criteria = []
            for feature in range(len(self.codes)):
                if len(codes := self.occupied(feature)) > 1:
                    ranks = [self.rank(feature, code, label) for code in codes]
                    if max(ranks) > 0:
                        criteria.append((-max(ranks), feature, codes[ranks.index(max(ranks))]))
            rows = self.members(label)
            for _, feature, code in sorted(criteria):
                meeting = [row for row in rows if self.codes[feature].get(row) == code]
                if len(rows) <= self.quota(label, keep, shares) or len(meeting) < minimum:
                    break
                rows = meeting
                left.append(len(rows))
            kept += rows
        return sorted(kept), left

    def log_power(self, row):
        label, total = self.y[row], 0
        for feature, codes in enumerate(self.codes):
            known = [row] if row in codes else [r for r in self.members(label) if r in codes]
            logs = [math.log(self.rank(feature, codes[r], label)) for r in known]
            total += sum(logs) / max(len(logs), 1)
        return total


def embed(train, data, normalize=True, weights=None, indicator=0.5**0.5):
    """Write rows out as scaled numbers and one-hot columns."""
    columns = []
    for place, var in enumerate(train.domain.attributes):
        seen = [value for value in train.X[:, place] if math.isfinite(value)]
        weight = 1 if weights is None else weights[place]
        if len(set(seen)) < 2 and (normalize or var.is_discrete or not seen):
            columns.append([0] * len(data))
        elif var.is_discrete:
            for code in range(len(var.values)):
                share = seen.count(code) / len(seen)
                marks = [v == code if math.isfinite(v) else share for v in data.X[:, place]]
                columns.append(np.array(marks) * indicator * weight)
        else:
            values = [v if math.isfinite(v) else np.mean(seen) for v in data.X[:, place]]
            columns.append(np.array(values) / (np.ptp(seen) if normalize else 1) * weight)
    return np.array(columns, dtype=float).T


def left_out(train, data):
    """Mark the cells whose value is missing, or is a category that training never saw."""
    is_seen = np.array([np.isin(new, old) for new, old in zip(data.X.T, train.X.T, strict=True)])
    is_discrete = np.array([var.is_discrete for var in data.domain.attributes])
    return ~np.isfinite(data.X) | (is_discrete & ~is_seen.T)


def squared_without(blank, data, prototypes, embed):
    """Measure each row from each prototype, after giving its blank cells that one's values."""
    pairs = data[np.tile(np.arange(len(data)), len(prototypes))]
    with pairs.unlocked():
        pairs.X[:] = np.where(blank, prototypes.X[:, None], data.X).reshape(pairs.X.shape)
    gaps = embed(pairs).reshape(len(prototypes), len(data), -1) - embed(prototypes)[:, None]
    return np.square(gaps).sum(axis=2).T


def fastmap(distances, pivots):
    """Return coordinates for the given pivots, and check that b is the farthest row from a."""
    squared, columns = distances**2, []
    for a, b in pivots:
        assert squared[a, b] >= squared[a].max() * (1 - 1e-6)
        x = (squared[a] + squared[a, b] - squared[b]) / (2 * math.sqrt(squared[a, b]))
        squared = np.maximum(squared - (x[:, None] - x) ** 2, 0)
        columns.append(x)
    return np.array(columns).T
