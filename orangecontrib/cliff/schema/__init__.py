"""What a cell or a column means, for all front doors. It loads neither Orange nor Qt."""
