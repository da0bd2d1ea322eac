"""A case model in words, and as SQL, a workbook and a web page."""
