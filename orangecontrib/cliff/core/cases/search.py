"""Search for a short model, which minimises the loss plus a price for all that is printed.

Each round adds terms by their Newton gain, tries new cases on rows with high residuals, and drops
the terms and cases that the others can make up for.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, pairwise

import numpy as np

from orangecontrib.cliff.core.arrays import Bools, Floats, Ints, occurrence
from orangecontrib.cliff.core.cases.objectives import Linear, Objective, Wish
from orangecontrib.cliff.core.cases.terms import Prices, Shape, Shapes, Term
from orangecontrib.cliff.core.cases.traits import places_among
from orangecontrib.cliff.core.work import Progress

_ROUNDS = 6
# From this round on a model keeps within the limit, and from this one its curves are straightened.
_LIMITED = 3
_STRAIGHTENED = 4
# Until then it may have so many times as many traits, so that later rounds have a choice.
_EXCESS = 1.4
# So many terms are looked at closely for each addition, and so many of them for one trait.
_SHORTLIST = 120
_A_TRAIT = 4
# A round adds at most this many terms, and a new case gets this many on trial.
_A_ROUND = 16
_ON_TRIAL = 4
# A term is tried if it promises this share of its price, since the promise is only an estimate.
_PROMISE = 0.7
# Terms are dropped without a refit until the loss has grown by this much.
_TRUSTED_LOSS = 12
# Newton's method stops at a smaller gain than this, and moves no weight farther in one step.
_CONVERGED = 0.1
_LONGEST_STEP = 3
_L2_START = 0.01
# A new case's rule begins with one of so many random shapes, or of those that matter most.
_RANDOM_SHAPES = 40
_STRONG_SHAPES = 10
_RULE_WEIGHT = 2.5
# A further case must be the first choice of so many rows, or it would be no kind of row.
_FEWEST_ROWS = 10
_FORBIDDEN = 1e9


@dataclass(frozen=True)
class Draft:
    """A model during the search.

    Attributes
    ----------
    cases : ndarray
        Each case's class.
    terms : list of Term
        The terms. Those of shape 0 are the starts.
    weights : ndarray of shape (terms,)
        Their weights.
    columns : ndarray of shape (terms, rows)
        Their centred values.
    """

    cases: Ints
    terms: list[Term]
    weights: Floats
    columns: Floats

    @cached_property
    def roles(self) -> Ints:
        """Each term's role."""
        return np.array([term.role for term in self.terms])

    @cached_property
    def signs(self) -> Ints:
        """Each term's sign."""
        return np.array([term.sign for term in self.terms])

    @cached_property
    def by_role(self) -> Floats:
        """The weights, as an array of shape (roles, terms)."""
        return np.where(self.roles == np.arange(self.roles.max() + 1)[:, None], self.weights, 0)

    @cached_property
    def sums(self) -> Floats:
        """The sums, of shape (roles, rows)."""
        return self.by_role.astype(np.float32) @ self.columns

    def weighted(self, weights: Floats) -> Draft:
        """Return the model with other weights. One that has the wrong sign becomes 0."""
        return replace(self, weights=np.where(weights * self.signs < 0, 0, weights))

    def keeping(self, is_kept: Bools) -> Draft:
        """Return the model with some of its terms."""
        terms = [term for term, keep in zip(self.terms, is_kept, strict=True) if keep]
        return Draft(self.cases, terms, self.weights[is_kept], self.columns[is_kept])


@dataclass
class Search:
    """Improves drafts.

    Attributes
    ----------
    objective, shapes, prices
        The loss, the shapes that terms may have, and what they cost.
    directions : ndarray
        For each of the basis's features, the way in which it must move the first target, or 0.
    most_traits, most_cases : int
        The limits.
    """

    objective: Objective
    shapes: Shapes
    prices: Prices
    directions: Ints
    most_traits: int
    most_cases: int

    def start(self) -> Draft:
        """Return the model without traits."""
        cases, sums = self.objective.start()
        terms = [Term(role, 0) for role in range(len(sums))]
        return Draft(cases, terms, sums, self.shapes.columns([0] * len(sums)))

    def run(
        self, draft: Draft, progress: Progress, is_hopeless: Callable[[Draft], bool] | None = None
    ) -> Draft:
        """Return the best model found, or an unfinished one that `is_hopeless`."""
        rng = np.random.default_rng(len(draft.terms))
        for done in range(_ROUNDS):
            progress(done / _ROUNDS)
            if done >= _LIMITED and is_hopeless and is_hopeless(draft):
                break
            case_price = self.prices.case * self.rescale(draft)
            draft = self.added(draft, max(_A_ROUND, 2 * len(draft.cases)))
            if 0 < done < _ROUNDS - 1:
                draft = self._with_new_cases(draft, case_price, 3 - done % 2, rng)
            draft = self.pruned(draft, int(self.most_traits * (_EXCESS if done < _LIMITED else 1)))
            draft = self._without_cases(draft, case_price)
            if done >= _STRAIGHTENED:
                draft = self.straightened(draft)
        return self.refit(draft)

    def traits(self, terms: Iterable[Term]) -> dict[tuple[int, int], list[Term]]:
        """Group terms by their role and feature. The starts are left out."""
        traits = defaultdict(list)
        for term in terms:
            if term.shape:
                traits[self._key(term)].append(term)
        return traits

    def refit(self, draft: Draft, steps: int = 6) -> Draft:
        """Fit the weights by Newton's method."""
        now = self._penalised(draft)
        for _ in range(steps):
            _, gradient, fisher = self._newton(draft)
            # A ramp that has reached 0 and would go beyond stays there.
            is_free = (draft.weights != 0) | (gradient * draft.signs <= 0)
            move = np.zeros(len(gradient))
            move[is_free] = -np.linalg.solve(fisher[is_free][:, is_free], gradient[is_free])
            longest = min(1, _LONGEST_STEP / (abs(move).max() + 1e-9))
            for size in longest / 3.0 ** np.arange(5):
                trial = draft.weighted(draft.weights + size * move)
                if (after := self._penalised(trial)) < now:
                    break
            else:
                break
            draft = trial
            if now - after < _CONVERGED:
                break
            now = after
        return draft

    def added(self, draft: Draft, count: int) -> Draft:
        """Shortlist terms by their gradient, then pick among them, allowing for those at hand."""
        linear, gradient, fisher = self._newton(draft)
        short, slopes = self._shortlist(draft, linear)
        roles = np.array([*draft.roles, *(term.role for term in short)])
        columns = np.vstack([draft.columns, self.shapes.columns([term.shape for term in short])])
        whole = linear.fisher(roles, columns)
        cross = whole[: len(gradient), len(gradient) :]
        explained = np.linalg.solve(fisher, cross)
        rest = whole[len(gradient) :, len(gradient) :] - cross.T @ explained
        rest += self.objective.l2 * np.eye(len(short))
        slopes = slopes - explained.T @ gradient
        signs = np.array([term.sign for term in short])
        prices = self._added_prices(draft.cases, draft.terms, short)
        features = self.shapes.features[[term.shape for term in short]]
        picked: list[Term] = []
        while len(picked) < min(count, len(short)):
            curvatures = np.maximum(rest.diagonal(), self.objective.l2)
            gains = np.where(slopes * signs <= 0, slopes**2 / curvatures / 2, 0) - _PROMISE * prices
            best = int(gains.argmax())
            if gains[best] <= 0:
                break
            picked.append(short[best])
            shared = rest[:, best] / curvatures[best]
            slopes = slopes - shared * slopes[best]
            rest = rest - np.outer(shared, rest[best])
            feature = self._key(short[best])[1]
            changed = np.flatnonzero((features == feature) | self.shapes.twins[feature, features])
            further = [short[at] for at in changed]
            prices[changed] = self._added_prices(draft.cases, draft.terms + picked, further)
        return self.refit(self._with(draft, picked, np.zeros(len(picked))))

    def pruned(self, draft: Draft, most_traits: int) -> Draft:
        """Drop the terms that the others can best make up for (optimal brain surgeon)."""
        while True:
            inverse = np.linalg.inv(self._newton(draft)[2])
            weights = draft.weights
            is_kept = np.ones(len(weights), dtype=bool)
            lost = 0.0
            while lost < _TRUSTED_LOSS:
                dropped = self._weakest(draft, is_kept, weights, inverse, most_traits)
                if not dropped:
                    break
                for at in dropped:
                    lost += weights[at] ** 2 / max(inverse[at, at], 1e-12) / 2
                    shared = inverse[:, at] / max(inverse[at, at], 1e-12)
                    weights = weights - shared * weights[at]
                    inverse = inverse - np.outer(shared, inverse[at])
                is_kept[dropped] = False
            if is_kept.all():
                return draft
            draft = self.refit(draft.weighted(weights).keeping(is_kept), 4)

    def straightened(self, draft: Draft) -> Draft:
        """Drop the inner knots of curves that are not worth their price, such as small stairs."""
        for key in self.traits(draft.terms):
            # Dropping one knot of a stair may do harm where dropping both would not.
            path = [draft]
            while straighter := self._without_a_knot(path[-1], key):
                path.append(self.refit(straighter, 1))
            if len(path) > 1:
                # The L2 penalty is left out, as it is lower for a slope that is cut into stairs.
                draft = min(path, key=lambda each: self._cost(each) - self._penalty(each))
        return draft

    def _without_a_knot(self, draft: Draft, key: tuple[int, int]) -> Draft | None:
        """Rebuild a curve without the inner knot that it misses least; None if it has none."""
        is_own = np.array([self._key(term) == key for term in draft.terms])
        is_own &= self.shapes.is_ramp[[term.shape for term in draft.terms]]
        ramps = [self.shapes.shapes[term.shape].knots for term in draft.keeping(is_own).terms]
        knots = sorted({knot for ramp in ramps for knot in ramp})
        if len(knots) < 3:
            return None
        curve = draft.weights[is_own] @ draft.columns[is_own]
        values = self.shapes.scales[key[1]].values
        heights = draft.weights[is_own] @ [places_among(values[list(r)], values) for r in ramps]
        options = []
        for dropped in knots[1:-1]:
            pairs = list(pairwise(knot for knot in knots if knot != dropped))
            rises = np.array([heights[last] - heights[first] for first, last in pairs])
            shapes = [self.shapes.places[Shape(key[1], pair)] for pair in pairs]
            error = np.std(rises @ self.shapes.columns(shapes) - curve)
            options.append((error, shapes, rises))
        _, shapes, rises = min(options, key=lambda option: option[0])
        is_steep = abs(rises) > 1e-9
        terms = [
            Term(key[0], shape, int(np.sign(rise)))
            for shape, rise in zip(shapes, rises, strict=True)
        ]
        return self._with(draft.keeping(~is_own), list(compress(terms, is_steep)), rises[is_steep])

    def _weakest(
        self, draft: Draft, is_kept: Bools, weights: Floats, inverse: Floats, most_traits: int
    ) -> list[int]:
        """Return a term or a trait that is not worth its price, or the weakest of too many."""
        places = {term: at for at, term in enumerate(draft.terms) if is_kept[at]}
        traits = self.traits(places)
        options: list[tuple[float, list[int]]] = [(0, [])] * (len(traits) <= most_traits)
        for terms in traits.values():
            price = self._price(draft.cases, terms)
            own = [places[term] for term in terms]
            covariance = inverse[np.ix_(own, own)] + 1e-12 * np.eye(len(own))
            options.append(
                (float(weights[own] @ np.linalg.solve(covariance, weights[own])) / 2 - price, own)
            )
            for term, at in zip(terms, own, strict=True) if len(own) > 1 else ():
                saved = price - self._price(draft.cases, [each for each in terms if each != term])
                worth = weights[at] ** 2 / max(inverse[at, at], 1e-12) / 2 - saved
                if worth < 0 or not weights[at]:
                    options.append((min(worth, -1e-9), [at]))
        return min(options)[1]

    def _shortlist(self, draft: Draft, linear: Linear) -> tuple[list[Term], Floats]:
        """Return the terms that promise most by themselves, and the loss's slope by each."""
        slopes = self.shapes.products(linear.gradients)
        gains = slopes**2 / (self.shapes.spreads(linear.curvatures()) + self.objective.l2)
        signs = -np.sign(slopes).astype(int) * self.shapes.is_ramp[:, None]
        gains[~self._is_allowed(draft.cases, signs)] = 0
        gains[:, ~self.objective.open_roles(draft.cases)] = 0
        gains[[term.shape for term in draft.terms], draft.roles] = 0
        gains[0] = 0
        order = np.argsort(-gains, axis=None, kind="stable")[: 20 * _SHORTLIST]
        shapes, roles = np.divmod(order[gains.flat[order] > 0], gains.shape[1])
        ranks = occurrence(self.shapes.features[shapes] * gains.shape[1] + roles)
        short = np.flatnonzero(ranks < _A_TRAIT)[:_SHORTLIST]
        cells = shapes[short], roles[short]
        terms = map(Term, cells[1].tolist(), cells[0].tolist(), signs[cells].tolist())
        return list(terms), slopes[cells]

    def _is_allowed(self, cases: Ints, signs: Ints) -> Bools:
        """Tell which shapes have enough rows, and with the given signs obey in each role."""
        directions = self.directions[self.shapes.features] * self.shapes.is_ramp
        obeys = signs == directions[:, None] * self.objective.ways(cases)
        rows = self.shapes.variances[:, None] * self.objective.weights.sum()
        is_free = directions[:, None] == 0
        return np.asarray((is_free | (obeys & (signs != 0))) & (rows >= self.objective.fewest_rows))

    def _with_new_cases(
        self, draft: Draft, case_price: float, depth: int, rng: np.random.Generator
    ) -> Draft:
        """Keep each new case that pays better than a few more terms would."""
        for turn in range(3):
            wishes = self.objective.wishes(draft.cases, draft.sums, rng)
            if len(draft.cases) >= self.most_cases or turn >= len(wishes):
                break
            trials = list(self._new_cases(draft, wishes[turn], depth, rng, not turn))
            costs = [self._cost(trial) + case_price for trial in trials]
            if costs and min(costs) < self._cost(draft):
                plain = self.added(draft, _ON_TRIAL)
                draft = trials[int(np.argmin(costs))] if min(costs) < self._cost(plain) else plain
        return draft

    def _new_cases(
        self, draft: Draft, wish: Wish, depth: int, rng: np.random.Generator, splits: bool
    ) -> Iterator[Draft]:
        """Yield a case for a rule with high residuals, and one that splits the rows in two."""
        cases = np.append(draft.cases, wish.kind)
        roles = self.objective.roles_of(len(draft.cases))
        count = len(self.shapes.shapes)
        # Each shape comes twice: as it is, and as what it lacks of 1.
        sides = np.repeat([1, -1], count)
        is_allowed = np.concatenate(
            [self._is_allowed(cases, np.full((count, 1), side))[:, roles[0]] for side in (1, -1)]
        )
        is_allowed &= ~np.tile(self._has_twin(draft.terms)[self.shapes.features], 2)
        is_allowed[[0, count]] = False
        sizes = abs(draft.weights) * np.sqrt(self.shapes.variances[[t.shape for t in draft.terms]])
        strong = np.array([draft.terms[at].shape for at in np.argsort(-sizes)[:_STRONG_SHAPES]])
        firsts = np.concatenate([strong, strong + count, rng.choice(2 * count, _RANDOM_SHAPES)])
        firsts = firsts[is_allowed[firsts]]
        if not len(firsts):
            return

        def held(chosen: Sequence[int] | Ints) -> Floats:
            shapes = np.asarray(chosen) % count
            values = self.shapes.columns(shapes.tolist()) + self.shapes.means[shapes, None]
            return np.where(sides[chosen, None] > 0, values, 1 - values).clip(0, 1).astype("f4")

        def within(insides: Floats, values: Floats) -> Floats:
            products = self.shapes.products(insides * values)
            sums = products + self.shapes.means[:, None] * products[0]
            return np.vstack([sums, products[0] - sums])

        def gains(insides: Floats) -> Floats:
            totals = within(insides, wish.residuals)
            found = (
                totals * abs(totals) / (within(insides, wish.variances) + self.objective.support)
            )
            return np.where(is_allowed[:, None], found, -np.inf)

        def grown(rule: list[int], weight: float) -> Draft:
            inside = held(rule).prod(axis=0) + 1e-9
            terms = [
                Term(roles[0], at % count, int(sides[at] * self.shapes.is_ramp[at % count]))
                for at in rule
            ]
            weights = weight * sides[rule]
            own = weights @ self.shapes.columns([term.shape for term in terms])
            rivals = np.logaddexp.reduce(draft.sums[self.objective.scores])
            # The case begins with about half of its rows' weight.
            start = np.average(rivals - own, weights=inside)
            starts = [start, *self.objective.first_outcomes(draft.sums, wish, inside)]
            terms += [Term(role, 0) for role in roles]
            return self._with(replace(draft, cases=cases), terms, np.append(weights, starts))

        insides = held(firsts)
        merits = gains(insides).max(axis=0) * (1 + rng.random(len(firsts)) / 2)
        rule = [int(firsts[merits.argmax()])]
        for _ in range(depth - 1):
            best = int(gains(held(rule).prod(axis=0)[None]).argmax())
            if best % count not in np.array(rule) % count:
                rule.append(best)
        yield self.added(self.refit(grown(rule, _RULE_WEIGHT), 4), _ON_TRIAL)
        if splits and len(roles) > 1:
            # Where other slopes hold on one side of a feature, a case there can have its own.
            totals = self.shapes.products(insides * wish.residuals)[1:]
            spreads = self.shapes.spreads(insides * wish.variances)[1:]
            best = int((totals**2 / (spreads + self.objective.support)).max(axis=0).argmax())
            split = self.added(grown([int(firsts[best])], 2 * _RULE_WEIGHT), _ON_TRIAL)
            yield self.added(split, _ON_TRIAL)

    def _without_cases(self, draft: Draft, case_price: float) -> Draft:
        """Drop the cases that are not worth their price. Each class keeps one."""
        for case in range(len(draft.cases))[::-1]:
            if np.count_nonzero(draft.cases == draft.cases[case]) > 1:
                gone = self.objective.roles_of(case)
                fewer = draft.keeping(~np.isin(draft.roles, gone))
                terms = [
                    term._replace(role=term.role - len(gone) * (term.role > gone[0]))
                    for term in fewer.terms
                ]
                fewer = replace(fewer, cases=np.delete(draft.cases, case), terms=terms)
                fewer = self.refit(fewer, 3)
                if self._cost(fewer) < self._cost(draft) + case_price:
                    draft = fewer
        return draft

    def _with(self, draft: Draft, terms: list[Term], weights: Floats) -> Draft:
        columns = np.vstack([draft.columns, self.shapes.columns([term.shape for term in terms])])
        return Draft(draft.cases, draft.terms + terms, np.append(draft.weights, weights), columns)

    def rescale(self, draft: Draft) -> float:
        """Fit the scale of the loss to a model. See `Objective.rescale`."""
        return self.objective.rescale(draft.cases, draft.sums, len(draft.terms))

    def _newton(self, draft: Draft) -> tuple[Linear, Floats, Floats]:
        """Return the loss's derivatives by the sums, and its gradient and Fisher matrix."""
        linear = self.objective.linearise(draft.cases, draft.sums)
        l2 = self._l2(draft)
        fisher = linear.fisher(draft.roles, draft.columns)
        # The last part keeps the matrix positive, whatever single precision loses.
        fisher += np.diag(l2 + 1e-5 * fisher.diagonal())
        gradient = np.einsum("ij,ij->i", draft.columns, linear.gradients[draft.roles])
        return linear, gradient + l2 * draft.weights, fisher

    def _l2(self, draft: Draft) -> Floats:
        return np.array([self.objective.l2 if term.shape else _L2_START for term in draft.terms])

    def _penalty(self, draft: Draft) -> float:
        return float(self._l2(draft) @ draft.weights**2 / 2)

    def _penalised(self, draft: Draft) -> float:
        return self.objective.loss(draft.cases, draft.sums) + self._penalty(draft)

    def _cost(self, draft: Draft) -> float:
        """Return the penalised loss plus the price of all but the cases."""
        traits = self.traits(draft.terms)
        used = sorted({feature for _, feature in traits})
        n_twins = np.count_nonzero(np.triu(self.shapes.twins[np.ix_(used, used)]))
        price = sum(self._price(draft.cases, terms) for terms in traits.values())
        price += self.prices.twin * n_twins + _FORBIDDEN * self._count_idle(draft)
        return self._penalised(draft) + price

    def _count_idle(self, draft: Draft) -> int:
        """Count the cases that are hardly any row's first choice, unless a class needs them."""
        best = draft.sums[self.objective.scores].argmax(axis=0)
        sizes = np.bincount(best, self.objective.weights, len(draft.cases))
        is_spare = np.bincount(draft.cases)[draft.cases] > 1
        return int(np.count_nonzero(is_spare & (sizes < _FEWEST_ROWS)))

    def _added_prices(self, cases: Ints, terms: list[Term], further: list[Term]) -> Floats:
        """Return what each of some further terms would add to the price."""
        traits = self.traits(terms)
        has_twin = self._has_twin(terms)
        prices = np.empty(len(further))
        for at, term in enumerate(further):
            key = self._key(term)
            own = traits.get(key, [])
            prices[at] = self._price(cases, [*own, term]) - self._price(cases, own)
            prices[at] += np.inf if term in own else self.prices.twin * has_twin[key[1]]
        return np.nan_to_num(prices, nan=np.inf).clip(self.prices.entry / 2)

    def _has_twin(self, terms: list[Term]) -> Bools:
        """Tell which further features would only repeat another."""
        used = self.shapes.features[[term.shape for term in terms if term.shape]]
        has_twin = self.shapes.twins[:, used].any(axis=1) | self.shapes.twins.diagonal()
        has_twin[used] = False
        return np.asarray(has_twin)

    def _price(self, cases: Ints, terms: list[Term]) -> float:
        """Return the price of one trait's terms."""
        if not terms:
            return 0
        role, feature = self._key(terms[0])
        output = self.objective.outputs(cases)[role]
        key = output, *terms
        if key not in self._known_prices:
            shapes = [self.shapes.shapes[term.shape] for term in terms]
            pairs = zip(shapes, terms, strict=True)
            ramps = sorted((*shape.knots, term.sign) for shape, term in pairs if shape.knots)
            others = [shape for shape in shapes if not shape.knots]
            trend = 0 if output < 0 else self.shapes.trends[feature, output]
            self._known_prices[key] = self.prices.of_trait(ramps, others, trend)
        return self._known_prices[key]

    @cached_property
    def _known_prices(self) -> dict[tuple[object, ...], float]:
        return {}

    def _key(self, term: Term) -> tuple[int, int]:
        return term.role, self.shapes.shapes[term.shape].feature
