"""A result with only some of its rows."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from spark_mining.backends import backend_for
from spark_mining.data.errors import OptionError
from spark_mining.data.results import Mined


def select(mined: Mined, mask: Any) -> Mined:
    backend, total = backend_for(mined.rows), mined.report.patterns
    if backend.is_condition(mask):
        chosen = backend.filtered(mined.rows, mask)
        count = backend.count(chosen)
    else:
        booleans = _as_booleans(mask, total)
        chosen, count = backend.filtered(mined.rows, booleans), int(booleans.sum())
    report = replace(deepcopy(mined.report), patterns=count)
    report.notes.append(f"`select` kept {count:,} of {total:,} rows.")
    return Mined(chosen, report, mined.group_by, _details(mined))


def _details(mined: Mined) -> dict[str, pa.Table]:
    """A pick is explained by the picks before it, whether or not those were kept."""
    if "picks" not in mined.details or "all_picks" in mined.details:
        return dict(mined.details)
    return mined.details | {"all_picks": backend_for(mined.rows).to_arrow(mined.rows)}


def _as_booleans(mask: Any, rows: int) -> np.ndarray:
    """As in pandas, a missing value keeps no row, and a Series that was sorted is matched by its index."""
    if isinstance(mask, pd.Series) and mask.index.sort_values().equals(pd.RangeIndex(rows)):
        mask = mask.sort_index()
    wanted = "`mask` must hold true or false for each row, as in result.to_pandas()['count'] > 10"
    if not pd.api.types.is_list_like(mask, allow_sets=False) or isinstance(mask, dict | pd.DataFrame):
        raise OptionError(f"{wanted}, and not be a {type(mask).__name__}.")
    try:
        values = pa.array(mask, from_pandas=True)
    except (pa.ArrowException, TypeError) as error:
        raise OptionError(f"{wanted} ({error}).") from None
    if len(values) != rows:
        raise OptionError(f"`mask` has {len(values):,} values, but the result has {rows:,} rows.")
    if rows and not pa.types.is_boolean(values.type):
        raise OptionError(f"{wanted}, and not values of type {values.type}.")
    return np.asarray(values.cast(pa.bool_()).fill_null(False))
