"""One module for each kind of alert, named after it, with a `check(context) -> list[Alert]`."""
