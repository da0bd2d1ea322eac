"""A case model in words, and as SQL, a workbook and a web page."""

#: What an export reveals, to be shown wherever the user exports.
PRIVACY_NOTE = (
    "The cases are real rows. The file shows their targets and their values of the features in "
    "use, and some values of those features from other training rows. It names the cases by "
    "number, and holds no metas and no other features."
)
