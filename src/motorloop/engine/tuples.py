"""Building a tuple in a loop, for parts whose number of states is a parameter."""


def with_item(values: tuple[float, ...], index: int, value: float) -> tuple[float, ...]:
    """A copy of a tuple of numbers, with the item at `index` replaced by `value`."""
    if not 0 <= index < len(values):
        raise IndexError("tuple index out of range")
    items = list(values)
    items[index] = float(value)
    return tuple(items)
