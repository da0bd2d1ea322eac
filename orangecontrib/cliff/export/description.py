"""A case model with the names of its columns, and its cards as text and as HTML."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

from orangecontrib.cliff.core.cases.mixture import CaseMixture
from orangecontrib.cliff.core.explaining.cards import Card
from orangecontrib.cliff.schema.fields import Field, percent_text, trait_text, value_text
from orangecontrib.cliff.schema.wording import counted


class CardText(NamedTuple):
    """The lines of a card, as plain text. `name` and `lesser` may be empty."""

    title: str
    name: str
    size: str
    traits: list[str]
    lesser: str
    check: str


def check_text(card: Card, target: Field) -> str:
    """Say how the training rows that have a card's traits turned out, beside all rows."""
    if target.values:
        name = f"{target.name} = {value_text(target, card.value)}"
        found, overall = f"{percent_text(card.rate)} have {name}", percent_text(card.overall)
    else:
        found = f"the mean {target.name} is {value_text(target, card.rate, 4)}"
        overall = value_text(target, card.overall, 4)
    if not card.traits:
        return f"No few traits set it apart. Of all {counted(card.total, 'row')}, {found}."
    these = "this trait" if len(card.traits) == 1 else "all these traits"
    return (
        f"Of the {counted(card.matches, 'row')} with {these}, {found}, against {overall} overall."
    )


@dataclass(frozen=True)
class Description:
    """All that is needed to show a case model or to export it.

    Attributes
    ----------
    mixture : CaseMixture
        The model.
    cards : list of Card
        One for each case. Cases are numbered from 1 in this order.
    fields : list of Field
        The model's features.
    target : Field
        Its target, whose values are the classes.
    """

    mixture: CaseMixture
    cards: list[Card]
    fields: list[Field]
    target: Field

    @property
    def summary(self) -> str:
        """One sentence about the whole model."""
        cases, rows = counted(len(self.cards), "case"), counted(self.cards[0].total, "training row")
        features = f"{len(self.mixture.tables):,} of {counted(len(self.fields), 'feature')}"
        return f"{cases} for {self.target.name}, from {rows} and {features}."

    def card_texts(self, names: Sequence[str] = ()) -> list[CardText]:
        """Word the cards. `names` tell which rows the cases are, and exports leave them out."""
        texts = []
        for at, card in enumerate(self.cards):
            title = f"Case {at + 1}: {self.target.name} = {value_text(self.target, card.value)}"
            share = percent_text(card.stands_for / card.total)
            size = f"Stands for {counted(card.stands_for, 'row')} ({share})"
            if not card.stands_for:
                size = "No row is nearer to it than to another case"
            traits = [trait_text(self.fields[trait.feature], trait) for trait in card.traits]
            n_lesser = card.n_features - len(traits)
            lesser = f"and {counted(n_lesser, 'lesser trait')}" if n_lesser and traits else ""
            name = names[at] if names else ""
            texts.append(CardText(title, name, size, traits, lesser, check_text(card, self.target)))
        return texts

    def as_text(self, names: Sequence[str] = ()) -> str:
        """Return the cards as plain text."""
        parts = [self.summary]
        for card in self.card_texts(names):
            lines = [card.size, *(f"- {trait}" for trait in card.traits), card.lesser, card.check]
            head = f"{card.title} ({card.name})" if card.name else card.title
            parts.append("\n  ".join([head, *filter(None, lines)]))
        return "\n\n".join(parts)

    def as_html(self, names: Sequence[str] = ()) -> str:
        """Return the cards as HTML that both browsers and Qt can show."""
        style = "border: 1px solid #bbb; padding: 8px; vertical-align: top; text-align: left"
        cells = [
            f'<td width="50%" style="{style}">{card_html(c)}</td>' for c in self.card_texts(names)
        ]
        rows = "".join(f"<tr>{''.join(cells[at : at + 2])}</tr>" for at in range(0, len(cells), 2))
        return f'<p>{escape(self.summary)}</p><table cellspacing="6">{rows}</table>'


def card_html(card: CardText) -> str:
    """Return the contents of one card as HTML."""
    traits = "".join(f"<li>{escape(trait)}</li>" for trait in card.traits)
    about = escape(" · ".join(filter(None, [card.name, card.size]))).replace(" %", "&nbsp;%")
    check = escape(card.check).replace(" %", "&nbsp;%")
    lesser = f"<div><i>{escape(card.lesser)}</i></div>" if card.lesser else ""
    return (
        f"<div><b>{escape(card.title)}</b></div><div>{about}</div>"
        f'<ul style="margin: 4px 0">{traits}</ul>{lesser}<div style="margin-top: 4px">{check}</div>'
    )
