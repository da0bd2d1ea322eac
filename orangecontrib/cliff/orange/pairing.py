"""Pair a model's variables with the columns of a Table, and gather their values."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from Orange.data import Domain, Table, Variable

from orangecontrib.cliff.core.arrays import Ints, Matrix, dense, random_sample, slices
from orangecontrib.cliff.core.fields import Field
from orangecontrib.cliff.orange.inputs import field_of
from orangecontrib.cliff.orange.lineage import ancestry, inputs_of, is_literal
from orangecontrib.cliff.schema.matching import Mismatches, Reading, is_readable, read
from orangecontrib.cliff.schema.spelling import match_names
from orangecontrib.cliff.schema.wording import quietly


class TableReader:
    """Takes single columns out of a table, quickly even if it is sparse."""

    def __init__(self, data: Table) -> None:
        self._data = data
        self._by_column: Any = None

    def read(self, new: Variable, known: Variable) -> Reading:
        """Return the column `new` with its values coded as those of `known`."""
        column = self._column(new)
        if not new.is_string:
            return read(field_of(new), column, field_of(known))
        codes, texts = pd.factorize(column)
        return read(Field(new.name, tuple(map(str, texts)) or ("",)), codes * 1.0, field_of(known))

    def _column(self, var: Variable) -> Any:
        data = self._data
        place = data.domain.index(var.name)
        if not (sp.issparse(data.X) and 0 <= place < data.X.shape[1]):
            return data.get_column(place)
        if self._by_column is None:
            self._by_column = data.X.tocsc()
        # SciPy's own indexing is slow for tens of thousands of single columns.
        x = self._by_column
        cells = slice(x.indptr[place], x.indptr[place + 1])
        return np.bincount(x.indices[cells], x.data[cells], len(data)).astype(float)


def count_missing(x: Matrix) -> Ints:
    """Return the number of missing values in each column."""
    if not sp.issparse(x):
        return np.asarray(np.isnan(x).sum(axis=0))
    x = x.tocsr()
    return np.bincount(x.indices[np.isnan(x.data)], minlength=x.shape[1])


def is_same(new: Variable, known: Variable) -> bool:
    """Tell whether Orange can use one variable's column for the other, as it is."""
    # Orange's equality ignores the categories and their order.
    return new is known or (new == known and is_coded_alike(new, known))


def is_coded_alike(new: Variable, known: Variable) -> bool:
    """Tell whether two variables have the same type, and the same categories in the same order."""
    if new.is_discrete and known.is_discrete:
        return bool(new.values == known.values)
    return bool(new.is_continuous and known.is_continuous and new.is_time == known.is_time)


def can_copy(new: Variable, known: Variable) -> bool:
    """Tell whether a column's numbers are already those of a known variable."""
    if new.is_discrete and known.is_continuous and not known.is_time:
        # Orange's reader makes categories of every column of zeros and ones.
        return new.values in (("0",), ("0", "1"))
    return is_coded_alike(new, known)


def can_read(new: Variable, known: Variable) -> bool:
    """Tell whether a column's type can be read as a known variable's."""
    return not new.is_continuous or is_readable(field_of(new), field_of(known))


#: How Orange's users mend a column.
EDIT = " with Edit Domain"
#: Fewer rows than this may all lack a value by chance.
ROWS_TO_JUDGE = 10
_DENSE_CELLS = 1 << 24


class Pairing:
    """Finds variables in new data.

    A variable is read from a column if the data has one for it. If not, and it was computed, as
    by Impute or FastMap, its inputs are looked for in the same way and Orange computes it.
    A column of the `training` domain that is not in use still claims its exact name.
    """

    def __init__(
        self, data: Table, variables: Sequence[Variable], training: Domain | None = None
    ) -> None:
        #: What was not found. `values` adds what it cannot read.
        self.mismatches = Mismatches(EDIT)
        #: Like ``mismatches.unknown``, with categories that these rows happen not to have.
        self.declared_unknown: list[tuple[Field, Sequence[str]]] = []
        self._data, self._variables, self._columns = data, variables, TableReader(data)
        self._new = {var.name: var for var in (*data.domain.variables, *data.domain.metas)}
        #: The column that each variable is read from, by the variable's id.
        self._sources: dict[int, Variable] = {}

        lineage = list(ancestry(variables, self._is_present))
        names = [var.name for var in lineage]
        if training is not None:
            names += [var.name for var in (*training.variables, *training.metas)]
        names, new = list(dict.fromkeys(names)), list(self._new.values())
        places = match_names(names, list(self._new))
        self._named = {name: new[at] for name, at in zip(names, places, strict=True) if at >= 0}
        self._lineage = list(ancestry(variables, self._is_read))
        self._pair(self._lineage)

    def values(self) -> Matrix:
        """Return the variables' values, which are sparse if the data's features are."""
        inputs = self._with_inputs(list(filter(self.is_computed, self._variables)))
        return self._gather(self._variables, self.is_computed, inputs)

    def inputs(self) -> tuple[list[Variable], Matrix]:
        """Return the columns that are read only to compute the variables, and their values."""
        own = set(map(id, self._variables))
        read = [var for var in self._lineage if id(var) in self._sources and id(var) not in own]
        read = [var for var in read if var.is_primitive()]
        said = len(self.mismatches.unknown)
        x = self._gather(read, lambda var: False, self._data)
        del self.mismatches.unknown[said:]
        return read, x

    def is_computed(self, var: Variable) -> bool:
        """Tell whether Orange computes a variable, because the data has no column for it."""
        return id(var) not in self._sources and var.compute_value is not None

    def _is_present(self, var: Variable) -> bool:
        return var.name in self._new and bool(self._new[var.name] == var)

    def _is_read(self, var: Variable) -> bool:
        if self._is_present(var):
            return True
        new = self._named.get(var.name)
        if new is None or not (is_literal(new) and is_literal(var) and can_read(new, var)):
            return False
        if var.compute_value is None or type(new.compute_value) is type(var.compute_value):
            return True
        # The training data's step is repeated if the new data has what it takes.
        return not any(each.name in self._named for each in ancestry(inputs_of(var)))

    def _pair(self, lineage: list[Variable]) -> None:
        lacking, hidden = [], {}
        for var in lineage:
            if self._is_read(var):
                is_present = self._is_present(var)
                self._sources[id(var)] = (self._new if is_present else self._named)[var.name]
            elif var.compute_value is None:
                lacking.append(var.name)
            elif var.is_primitive() and not inputs_of(var):
                hidden[var.name] = var
        failed = self._uncomputable(hidden)
        self.shares_columns = bool(self._sources) or len(failed) < len(hidden)
        if len(self._data) >= ROWS_TO_JUDGE:
            lacking += failed
        if lacking:
            self._explain(list(dict.fromkeys(lacking)), lineage)

    def _uncomputable(self, hidden: dict[str, Variable]) -> list[str]:
        """Try variables that do not tell their inputs, such as a bag of words, on some rows."""
        if not hidden:
            return []
        rows = self._data[random_sample(len(self._data), 200)]
        with quietly(), np.errstate(invalid="ignore"):
            x = Table.from_table(Domain(list(hidden.values())), rows).X
        counts = count_missing(x)
        return [name for name, count in zip(hidden, counts, strict=True) if count == len(rows)]

    def _explain(self, lacking: list[str], lineage: list[Variable]) -> None:
        used = set(map(id, self._sources.values()))
        unused = [var for var in self._new.values() if id(var) not in used]
        spent = {var.name for var in ancestry(var for var in unused if not is_literal(var))}
        # A file that was saved after a projection has the components' names, but no history.
        namesakes = [
            var
            for var in lineage
            if var.name in self._named and id(var) not in self._sources and not is_literal(var)
        ]
        spent |= {var.name for var in ancestry(namesakes)}
        found = self.mismatches
        for name in lacking:
            new = self._named.get(name)
            if new is None:
                (found.transformed if name in spent else found.absent).append(name)
            else:
                (found.retyped if is_literal(new) else found.transformed).append(name)
        claimed = set(map(id, self._named.values()))
        found.spare = [var.name for var in unused if id(var) not in claimed]

    def _with_inputs(self, computed: list[Variable]) -> Table:
        """Return the data, with the inputs of computed variables as Orange expects them."""
        data, mended = self._data, {}
        for var in ancestry(computed, lambda var: id(var) in self._sources):
            source = self._sources.get(id(var))
            if source is not None and var.is_primitive() and not is_same(source, var):
                mended[var.name] = var
        if not mended:
            return data
        domain, x = data.domain, self._gather(list(mended.values()), lambda var: False, data)
        kept = [at for at, var in enumerate(domain.attributes) if var.name not in mended]
        class_vars, metas = (
            [var for var in part if var.name not in mended]
            for part in (domain.class_vars, domain.metas)
        )
        table = data.transform(Domain([], class_vars, metas))
        attributes = [*mended.values(), *(domain.attributes[at] for at in kept)]
        with table.unlocked_reference():
            table.domain = Domain(attributes, class_vars, metas)
            table.X = self._join([x, data.X[:, kept]])
        return table

    def _gather(
        self, variables: Sequence[Variable], is_computed: Callable[[Variable], bool], inputs: Table
    ) -> Matrix:
        data = self._data
        places = {id(var): at for at, var in enumerate(data.domain.attributes)}
        copied, sources = [], []
        computed: list[int] = []
        read: list[int] = []
        for at, var in enumerate(variables):
            source = self._sources.get(id(var))
            if id(source) in places and can_copy(source, var):
                copied.append(at)
                sources.append(places[id(source)])
            else:
                (computed if is_computed(var) else read).append(at)

        parts = [data.X[:, sources]]
        # Sparse data is never dense for more than a few columns at a time.
        width = max(1, _DENSE_CELLS // (len(data) + 1)) if sp.issparse(data.X) else len(variables)
        for group in slices(len(read), width) if read else ():
            columns = [self._read(variables[at]) for at in read[group]]
            parts.append(self._stored(np.column_stack(columns)))
        if computed and all(variables[at].sparse for at in computed):
            width = len(computed)
        for group in slices(len(computed), width) if computed else ():
            parts.append(self._compute([variables[at] for at in computed[group]], inputs))
        if len(parts) == 1:
            return parts[0]
        return self._join(parts)[:, np.argsort(copied + read + computed)]

    def _read(self, var: Variable) -> Matrix:
        source = self._sources.get(id(var))
        if source is None:
            return np.full(len(self._data), np.nan)
        values, unknown, declared = self._columns.read(source, var)
        if unknown:
            self.mismatches.unknown.append((field_of(var), unknown))
        if declared:
            self.declared_unknown.append((field_of(var), declared))
        return values

    def _compute(self, variables: list[Variable], inputs: Table) -> Matrix:
        # Our own computed variables would repeat what has been found here, and Orange
        # casts missing categories to integers while it maps them.
        with quietly(), np.errstate(invalid="ignore"):
            return self._stored(Table.from_table(Domain(variables), inputs).X)

    def _stored(self, x: Matrix) -> Matrix:
        return sp.csr_matrix(x) if sp.issparse(self._data.X) else dense(x)

    def _join(self, parts: list[Matrix]) -> Matrix:
        return sp.hstack(parts, format="csr") if sp.issparse(self._data.X) else np.hstack(parts)
