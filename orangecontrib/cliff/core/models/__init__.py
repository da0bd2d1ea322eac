"""Fitted models. `interface` says what each of them offers."""
