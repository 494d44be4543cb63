"""A table that is sorted and paged in the kernel."""

from typing import Any

import numpy as np
import pandas as pd

_PAGE = 10


class Listing:
    """The rows of a table that a mask keeps, as seen from a `State.place`. Only one page of them is ever copied."""

    def __init__(self, table: pd.DataFrame, keep: Any, place: dict[str, Any]) -> None:
        order = np.flatnonzero(keep)
        if "sort" in place:
            ranks = pd.factorize(table[place["sort"]], sort=True)[0]  # Numbers sort far faster than text does.
            order = order[np.argsort(ranks[order], kind="stable")]
        self.table = table
        self.order = order[::-1] if place.get("descending") else order
        self.last = max(len(order) - 1, 0) // _PAGE
        self.page = min(max(place.get("page", 0), 0), self.last)
        self.first = self.page * _PAGE
        # Row by row, since `take` would first join the chunks of each whole column.
        self.rows = pd.concat([table[:0], *(table[row : row + 1] for row in self.order[self.first :][:_PAGE])])
