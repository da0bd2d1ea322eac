"""A case model in words, and as SQL, a workbook and a web page."""

#: What an export reveals, to be shown wherever the user exports.
PRIVACY_NOTE = (
    "The cases are real rows. The file shows their targets and their values of the features that "
    "the model uses, and also those features' categories and quantiles. "
    "The cases go by number, with no metas and no other features."
)
DIALECTS = {"standard": "SQLite"}
